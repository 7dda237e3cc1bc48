"""What a member's files hold after a stop, a crash, a full disk or a renewal."""

import json
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, suppress

import pytest
from support.commands import eventually
from support.consortium import JOB

import veilmine
from veilmine.coordinator.store import JobStore
from veilmine.core.federation import files
from veilmine.party.audit import Audit
from veilmine.party.ledger import Ledger

PAIR = ("hub", "north", "south")
PRIVATE = {"members": "north,south", "epsilon": 3, "min_count": 10, "catalogue": list("abc")}


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_each_store_is_whole_in_its_one_file(consortium, stop):
    root = consortium.start(*PAIR).root
    with consortium.client() as client:
        client.result(job := client.submit(**PRIVATE))
    eventually(lambda: f"Job {job} is done" in consortium.log("north"))
    for process in consortium.processes.values():
        process.send_signal(stop)
        process.wait(20)
    (moved := root / "moved").mkdir()
    for path in (*root.glob("north/*.sqlite"), *root.glob("hub/*.sqlite")):
        shutil.move(path, moved)
    assert [(it.job, it.epsilon) for it in Ledger(moved).charges()] == [(job, 3)]
    assert Audit(moved).record(job)
    assert JobStore(moved).record(job)


def test_commits_ask_for_the_fullest_sync(tmp_path):
    db = Ledger(tmp_path)._db
    assert [db.execute(f"PRAGMA {it}").fetchone()[0] for it in ("synchronous", "fullfsync")] == [
        3,
        1,
    ]


def test_a_service_outwaits_a_backup_that_a_command_would_give_up_on(tmp_path):
    ledger = Ledger(tmp_path)
    ledger._db.execute("PRAGMA busy_timeout = 1")
    with closing(sqlite3.connect(tmp_path / Ledger.FILE, check_same_thread=False)) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(veilmine.JobError, match="locked"):
            ledger.charges()
        ledger.be_patient()
        threading.Timer(0.1, other.rollback).start()
        assert ledger.charges() == []


def test_a_ledger_torn_in_mid_commit_and_parted_from_its_journal_never_has_less(tmp_path):
    """SQLite writes a commit's pages in order, so these are the files that a kill can leave."""
    ledger, path, refused = Ledger(tmp_path), tmp_path / Ledger.FILE, 0
    (torn := tmp_path / "torn").mkdir()
    for made in range(12):
        before = path.read_bytes()
        with ledger._transaction() as db:
            db.execute("INSERT INTO charges VALUES ('', ?, '', '', '1', '0', '')", ["long" * 250])
        after = path.read_bytes()
        for written in range(0, len(after), 4096):
            (torn / Ledger.FILE).write_bytes(after[:written] + before[written:])
            try:
                with closing(Ledger(torn)) as left:
                    assert len(left.charges()) >= made
            except veilmine.InputError as error:
                refused += "-journal" in str(error)
    assert refused


def test_a_store_that_an_earlier_release_has_open_is_left_alone(tmp_path):
    Ledger(tmp_path).close()
    with closing(sqlite3.connect(tmp_path / Ledger.FILE)) as earlier:
        earlier.executescript("PRAGMA journal_mode = WAL; SELECT * FROM charges")
        with pytest.raises(veilmine.InputError, match=r"Restart the service .* earlier release"):
            Ledger(tmp_path)


def test_renewal_keeps_the_budget_and_the_results(consortium):
    consortium.set_policy("north", "")
    consortium.start(*PAIR)
    with consortium.client() as client:
        result = client.result(job := client.submit(**PRIVATE))
    for old in (it for it in consortium.members if it.name in ("hub", "ann", "north")):
        renewed = consortium.command(f"renew {old.name} --days 30")
        new = files.load_identity(consortium.root / old.name).member
        line = f"federation federation.toml {old.name}/member.pem --out federation.toml"
        was, now = (it.fingerprint.hex(" ", 4) for it in (old, new))
        assert (now in renewed.stdout, line in renewed.stdout, was == now) == (True, True, False)
        assert f"is replaced.\n  old: {was}\n  new: {now}" in consortium.command(line).stdout
    again = consortium.command("party north --federation federation.toml --data north.csv")
    assert "already running" in again.error
    consortium.kill()
    consortium.start(*PAIR)
    with consortium.client() as client:
        with pytest.raises(veilmine.JobError, match=r"north refused.*epsilon_budget"):
            client.run(**PRIVATE)
        assert list(client.result(job).itemsets) == list(result.itemsets)
    assert "epsilon: 3 of 3 spent" in consortium.command("budget north").stdout
    assert consortium.command(f"jobs fetch {job} --identity north --out kept").status == 0


DIE_AT_RENAME = """
import os, pathlib, sys
from veilmine.core.federation.files import renew_identity
replace = pathlib.Path.replace
pathlib.Path.replace = lambda it, to: os._exit(9) if to.name == sys.argv[2] else replace(it, to)
renew_identity(pathlib.Path(sys.argv[1]), 1)
"""


@pytest.mark.parametrize("step", [files.KEY_FILE, files.MEMBER_FILE])
def test_an_interrupted_renewal_of_an_expired_certificate_is_run_again(tmp_path, step):
    old = files.create_identity(tmp_path, "hub", "coordinator", ["hub.example.org", "::1"], 0)
    with pytest.raises(veilmine.InputError, match=r"expired.*veilmine renew"):
        files.check_dates(old)
    assert subprocess.call([sys.executable, "-P", "-c", DIE_AT_RENAME, tmp_path, step]) == 9
    assert files.load_member(tmp_path) == old
    files.renew_identity(tmp_path, 1)
    files.check_dates(new := files.load_identity(tmp_path).member)
    assert (new.name, new.role, new.hosts) == ("hub", "coordinator", ["hub.example.org", "::1"])
    assert {it.name for it in tmp_path.iterdir()} == {files.KEY_FILE, files.MEMBER_FILE}


def test_only_a_listed_certificate_of_the_same_role_is_replaced(consortium):
    for folder, role in (("one", "party"), ("two", "party"), ("other", "analyst")):
        files.create_identity(consortium.root / folder, "north", role, (), 1)
    for given in ("one two", "other"):
        done = consortium.command(f"federation federation.toml {given}")
        assert "Two members are called north" in done.error
    (consortium.root / "one/key.pem").unlink()
    assert "own folder" in consortium.command("renew one").error


# From the audit log's transaction number `room` on, the system refuses to write to any file.
FILLING_DISK = """
import resource
from veilmine.party.audit import Audit
transaction, done = Audit._transaction, {}
def filling(audit):
    room = int((folder / "room").read_text())
    done[room] = done.get(room, 0) + 1
    resource.setrlimit(resource.RLIMIT_FSIZE, (0 if done[room] > room else -1, -1))
    return transaction(audit)
Audit._transaction = filling
from veilmine.party.service import PartyService
forget = PartyService._forget
def freeing(service, job):
    resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
    forget(service, job)
    (folder / job[:12]).touch()
PartyService._forget = freeing
"""


def test_the_audit_log_never_understates_whichever_write_finds_the_disk_full(consortium):
    (room := consortium.root / "south/room").write_text("99")
    consortium.start("hub", "north").start("south", patch=FILLING_DISK)
    eventually(lambda: "Connected" in consortium.log("south"))
    audit, states = Audit(room.parent), {}
    with consortium.client() as client:
        while "done" not in states.values():
            room.write_text(str(len(states) + 1))
            job = client.submit(members="north,south", **JOB)
            with suppress(veilmine.JobError):
                client.result(job)
            eventually((room.parent / job).exists)
            states[job] = audit.state(job)
        # A write that fails after the last message races the coordinator's end of the job.
        ended = {it.id for it in client.jobs() if it.state == "done"}
    ended |= {it[0] for it in Audit(consortium.root / "north").jobs() if it[3] == "done"}
    assert {"done"} <= {states[it] for it in ended} <= {"shared", "done"}
    assert list(states.values())[-2] == "shared"  # its very last write failed
    audit.fail_unfinished()
    assert {it[3] for it in audit.jobs() if states[it[0]] == "shared"} == {"shared"}
    assert "Traceback" not in consortium.log("south")


AFTER_THE_LAST_SHARE = """
import os
from veilmine.core.errors import PeerError
from veilmine.party import rounds
run, service = rounds.run, os.getpid()
async def cut_short(*arguments):
    await run(*arguments)
    {}
rounds.run = cut_short
"""


@pytest.mark.parametrize("fault", ["os.kill(service, 9); os._exit(9)", "raise PeerError('cut')"])
def test_a_job_whose_data_left_is_never_shown_as_failed(consortium, fault):
    consortium.start("hub", "north").start("south", patch=AFTER_THE_LAST_SHARE.format(fault))
    with consortium.client() as client:
        job = client.submit(members="north,south", **JOB)
    audit, south = Audit(consortium.root / "south"), consortium.processes["south"]
    eventually(lambda: south.poll() or any("cut" in it.detail for it in audit.entries()))
    consortium.kill("south")
    audit.fail_unfinished()
    assert audit.state(job) == "shared"
    lines = consortium.command("audit south --json").stdout.splitlines()
    assert {json.loads(it)["event"] for it in lines} & {"shared", "failed"} == {"shared"}
