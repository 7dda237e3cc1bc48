"""A federation of real processes, with things going wrong."""

import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from support import reference
from support.commands import Run, eventually, written_itemsets
from support.consortium import JOB, OPEN, POOLED, Cable
from support.reference import itemsets_of

import veilmine
from veilmine.coordinator.store import JobStore
from veilmine.party.audit import Audit
from veilmine.party.ledger import Ledger
from veilmine.protos.service_pb2 import Greeting, JobId

EXPECTED = reference.frequent(POOLED, 10)


def test_members_start_in_any_order(consortium):
    line = "submit --exact --min-count 10 --identity ann --federation federation.toml --out out"
    consortium.start("south")
    submit = Run(*line.split(), cwd=consortium.root)
    assert "Waiting for the coordinator" in submit.process.stderr.readline()
    consortium.start("hub")
    with consortium.client() as client:
        eventually(lambda: [it.detail for it in client.jobs()] == ["Waiting for north, east."])
        with pytest.raises(veilmine.JobError, match="north, east did not connect within 1 seconds"):
            client.run(wait=1, **JOB)
    consortium.start("north", "east")
    assert submit.finish().status == 0
    assert "Waiting for north, east." in submit.stderr
    assert written_itemsets(consortium.root / "out") == EXPECTED


@pytest.mark.parametrize("silently", [False, True])
def test_a_cut_connection_resumes_to_the_same_result(consortium, silently):
    # The job sends 290 kB over this cable.
    cable = Cable(consortium.port, every=200_000, silently=silently)
    consortium.start("hub", "north", "south").start(
        "east", listing=consortium.list_at(cable.port, "cut.toml")
    )
    assert itemsets_of(consortium.run(deadline=3, **JOB)) == EXPECTED
    assert cable.cuts >= 1
    cable.close()


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
def test_a_dead_or_frozen_party_fails_the_job_by_name(consortium, fault):
    consortium.start().hold("south")
    with consortium.client() as client:
        job = client.submit(deadline=2, **JOB)
        consortium.wait_until_held("south")  # the others must not be waited for
        consortium.processes["east"].send_signal(fault)
        since = time.monotonic()
        with pytest.raises(veilmine.JobError, match="east was unreachable for 2 seconds"):
            client.result(job)
        assert time.monotonic() - since < 2 + 2
        consortium.let_go("south")
        assert client.run(members="north,south", **JOB).parties == 2


def test_a_frozen_coordinator_blames_no_party(consortium):
    consortium.start().hold("south")
    with consortium.client() as client:
        job = client.submit(deadline=1.5, **JOB)
        consortium.wait_until_held("south")
        consortium.processes["hub"].send_signal(signal.SIGSTOP)
        eventually(lambda: "coordinator was unreachable" in consortium.log("north"))
        time.sleep(0.3)
        consortium.processes["hub"].send_signal(signal.SIGCONT)
        with pytest.raises(veilmine.JobError, match="coordinator was itself frozen"):
            client.result(job)


def test_a_result_that_cannot_be_stored_ends_the_job(consortium):
    consortium.start("hub", patch=FULL_DISK).start("north", "south")
    with pytest.raises(veilmine.JobError, match=r"could not store it.*no room") as failure:
        consortium.run(members="north,south", **JOB)
    line = re.search("`veilmine (.*)`", str(failure.value))[1].replace("DIR", "north")
    eventually(lambda: "is done" in consortium.log("north"))
    assert consortium.command(line).status == 0
    assert written_itemsets(consortium.root / "result")[frozenset("ab")] == 42


FULL_DISK = """
from veilmine.coordinator.store import JobStore
from veilmine.core.errors import JobError
def full(*_):
    raise JobError("no room")
JobStore.finish = full
"""


FAILING_DISK = """
from veilmine.coordinator.store import JobStore
finish = JobStore.finish
def failing(*arguments):
    if (folder / "full").exists():
        raise MemoryError
    finish(*arguments)
JobStore.finish = failing
"""


def test_a_cancellation_that_cannot_be_stored_says_so_and_is_stored_later(consortium):
    consortium.start("hub", patch=FAILING_DISK)
    (full := consortium.root / "hub/full").touch()
    with consortium.client() as client:
        job = client.submit(**JOB)
        with pytest.raises(veilmine.JobError, match="a restart may queue it again"):
            client.cancel(job)
    full.unlink()
    eventually(lambda: JobStore(full.parent).statuses(None)[0].state == "cancelled")


SLOW_DISK = """
import time
from veilmine.coordinator.store import JobStore
def stalling(write):
    def stalled(*arguments):
        while (folder / "stall").exists():
            (folder / "stalled").touch()
            time.sleep(0.01)
        return write(*arguments)
    return stalled
JobStore.add, JobStore.finish = stalling(JobStore.add), stalling(JobStore.finish)
"""


def test_the_coordinator_answers_while_it_waits_for_its_disk(consortium):
    stall, stalled = (consortium.root / "hub" / name for name in ("stall", "stalled"))

    def greet_during_a_write():
        eventually(stalled.exists)
        client._call(lambda stub: stub.Greet(Greeting(), timeout=5), patience=0)
        stall.unlink()

    stall.touch()
    consortium.start("hub", patch=SLOW_DISK).start("north", "south").hold("south")
    with consortium.client() as client, ThreadPoolExecutor() as pool:
        run = pool.submit(client.run, members="north,south", wait=20, deadline=5, **JOB)
        greet_during_a_write()
        consortium.wait_until_held("south")
        stalled.unlink()
        stall.touch()
        consortium.let_go("south")
        greet_during_a_write()
        assert run.result().parties == 2


def test_one_threads_reconnection_leaves_anothers_call_alone(consortium):
    def list_after_a_pause(stub):
        paused.set()
        reconnected.wait(20)
        return list(stub.List(JobId(), timeout=20))

    def list_once_the_coordinator_is_there():
        with pytest.raises(veilmine.JobError, match="unreachable"):
            client._call(lambda stub: list(stub.List(JobId())), patience=0.1)
        consortium.start("hub")
        return client._call(lambda stub: list(stub.List(JobId())), patience=20)

    paused, reconnected = Event(), Event()
    with consortium.client() as client, ThreadPoolExecutor() as pool:
        other = pool.submit(client._call, list_after_a_pause, patience=0)
        paused.wait(20)
        assert list_once_the_coordinator_is_there() == []
        reconnected.set()
        assert other.result() == []


def test_a_missing_plugin_is_named(consortium, monkeypatch):
    (info := consortium.root / "site/added-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: added\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[veilmine.protocols]\nring = ring_sum:decide\n")
    monkeypatch.syspath_prepend(info.parent)
    installed, job = f"sys.path.append({str(info.parent)!r})", JOB | {"protocol": "ring"}
    consortium.set_policy("north", OPEN + 'protocols = ["ring"]\nmin_count = 1')
    consortium.start("hub", "south").start("north", patch=installed)
    with pytest.raises(veilmine.JobError, match="coordinator lacks the plug-in 'ring'"):
        consortium.run(**job)
    consortium.kill("hub")
    consortium.start("hub", patch=installed)
    with pytest.raises(veilmine.JobError, match=r"south refused .* lacks the plug-in 'ring'"):
        consortium.run(members="north,south", **job)
    assert "'ring', which is not installed here" in consortium.log("south")


def test_key_rules_are_used_or_refused_and_a_private_join_shows_no_rounds(consortium):
    for name in ("north", "south"):
        rows = "".join(f"{n},a\n0{n},b\n" for n in range(1, 11))
        (consortium.root / f"{name}.csv").write_text("card,item\n" + rows)
    consortium.start("hub").start("north", "south", options=["--key", "card", "--item", "item"])
    job = {"members": "north,south", "min_count": 10, "key_format": "zeros"}
    assert itemsets_of(consortium.run(exact=True, **job))[frozenset("ab")] == 20
    with pytest.raises(veilmine.InputError, match="cannot set key_format"):
        consortium.run(epsilon=1, **job)
    with pytest.raises(veilmine.JobError, match="by its rule key_rules"):
        consortium.run(epsilon=1, layout="vertical", **job)
    assert (
        consortium.run(epsilon=1, layout="vertical", **job | {"key_format": None}).cost.rounds == 0
    )


def test_an_interrupted_submit_says_that_its_job_goes_on(consortium):
    consortium.start("hub")
    line = "submit --exact --min-count 10 --identity ann --federation federation.toml"
    submit = Run(*line.split(), cwd=consortium.root)
    assert any("Waiting for north" in it for it in submit.process.stderr)
    submit.process.send_signal(signal.SIGINT)
    assert submit.finish().status == 130
    with consortium.client() as client:
        (job,) = client.jobs()
    assert (job.state, f"Job {job.id} may go on" in submit.stderr) == ("waiting", True)


def test_long_counting_is_not_mistaken_for_death(consortium):
    consortium.start()
    with consortium.client() as client:
        consortium.hold("south")
        consortium.hold("hub")
        job = client.submit(deadline=1.5, **JOB)
        consortium.wait_until_held("south")
        time.sleep(3.5)
        consortium.let_go("south")
        consortium.let_go("hub")
        assert itemsets_of(client.result(job)) == EXPECTED


def test_a_killed_coordinator_keeps_its_results_and_goes_on(consortium):
    consortium.start()
    with consortium.client() as client:
        finished = client.submit(**JOB)
        client.result(finished)
        consortium.hold("north")
        interrupted = client.submit(**JOB)
        consortium.wait_until_held("north")
        consortium.kill("hub")
        consortium.let_go("north")
        consortium.start("hub")
        assert itemsets_of(client.result(finished)) == EXPECTED
        with pytest.raises(veilmine.JobError, match="coordinator stopped during the job"):
            client.result(interrupted)
        assert itemsets_of(client.run(**JOB)) == EXPECTED
    eventually(lambda: Audit(consortium.root / "north").state(interrupted) == "shared")


DIE_AT_FIRST_SHARE = """
import os
from veilmine.core.net.link import ResumableLink
send = ResumableLink.send
async def fatal(link, frame):
    if frame.vector.kind == frame.vector.SHARE:
        os.kill(os.getpid(), 9)
    await send(link, frame)
ResumableLink.send = fatal
"""


def test_the_charge_is_on_disk_before_anything_is_sent(consortium):
    consortium.start("hub", "north", "south").start("east", patch=DIE_AT_FIRST_SHARE)
    with consortium.client() as client:
        job = client.submit(epsilon=2, min_count=10)
        consortium.processes["east"].wait(30)
        assert [(it.job, it.epsilon) for it in Ledger(consortium.root / "east").charges()] == [
            (job, 2)
        ]
        consortium.start("east")
        with pytest.raises(veilmine.JobError, match="east restarted"):  # long before the deadline
            client.result(job)
    assert Audit(consortium.root / "east").state(job) == "shared"


# What the party does to its first share, or its key, is in the file `fault` in its folder.
MISBEHAVE = """
from veilmine.core.net.link import ResumableLink
send = ResumableLink.send
async def faulty(link, frame):
    path = folder / "fault"
    # After a replay the party goes on briefly, and must not use up the next job's fault.
    fault = path.read_text() if path.exists() and not hasattr(link, "spoilt") else ""
    if fault and frame.HasField("signed_key" if fault == "key" else "vector"):
        path.unlink()
        link.spoilt = True
        if fault == "key":
            frame.signed_key.key = bytes(range(32))
        elif fault == "garbage":
            link._unsent.append(b"\\xff" * 9)
        elif fault == "replayed":
            await send(link, frame)
        elif fault == "reordered":
            frame.sequence += 1
        elif fault == "flood":
            frame.vector.data = bytes(500_000)
            link._unsent.extend([frame.SerializeToString()] * 2000)
        else:
            frame.vector.data = bytes({"short": 1, "oversized": 2 << 20}[fault])
    await send(link, frame)
ResumableLink.send = faulty
"""


def test_a_bad_message_aborts_that_job_alone_and_names_its_sender(consortium):
    consortium.start("hub", "north", "east").start("south", patch=MISBEHAVE).hold("east")
    complaints = {
        "key": "not signed",
        "garbage": "malformed frame",
        "short": "malformed SHARE",
        "oversized": "oversized",
        "replayed": "out of order",
        "reordered": "out of order",
        "flood": "malformed|more than it was asked for",
    }
    with consortium.client() as client:
        bystander = client.submit(members="north,east", **JOB)
        consortium.wait_until_held("east")
        before = consortium.footprint("hub")[0]
        for fault, complaint in complaints.items():
            (consortium.root / "south/fault").write_text(fault)
            with pytest.raises(veilmine.JobError, match=f"south broke the protocol.*({complaint})"):
                client.run(members="north,south", **JOB)
        assert consortium.footprint("hub")[0] - before < 150  # the flood was a gigabyte
        consortium.let_go("east")
        assert client.result(bystander).parties == 2
        assert itemsets_of(client.run(**JOB)) == EXPECTED


SLOW = """
import asyncio
from veilmine.core.net.link import ResumableLink
receive = ResumableLink.receive
async def slow(link):
    await asyncio.sleep(0.03)
    return await receive(link)
ResumableLink.receive = slow
"""
WATCH_LINKS = """
from veilmine.core.net.link import ResumableLink
send = ResumableLink.send
async def watched(link, frame):
    await send(link, frame)
    print("holding", sum(map(len, link._unconsumed)), flush=True)
ResumableLink.send = watched
"""


def test_a_slow_party_makes_the_coordinator_wait_rather_than_buffer(consortium):
    catalogue = [*"abc", *(f"{n:05000}" for n in range(4000))]  # 20 MB for each party
    consortium.start("hub", patch=WATCH_LINKS).start("north").start("south", patch=SLOW)
    consortium.run(members="north,south", catalogue=catalogue, **JOB)
    assert 4e6 < max(map(int, re.findall(r"holding (\d+)", consortium.log("hub")))) < 5e6


FORGE = """
from dataclasses import replace
from veilmine.coordinator.scheduler import Scheduler
submit = Scheduler.submit
def forged(self, order):
    return submit(self, replace(order, terms=order.terms.replace(b": 10,", b": 11,")))
Scheduler.submit = forged
Scheduler._check_members = lambda *_: None  # which would notice
"""


def test_parties_refuse_a_job_that_the_coordinator_changed(consortium):
    consortium.start("hub", patch=FORGE).start("north", "south")
    with pytest.raises(veilmine.JobError, match="by its rule members"):
        consortium.run(members="north,south", **JOB)


def test_services_stop_cleanly(consortium):
    consortium.start(options=["--grace", "0.2"]).hold("east")
    with consortium.client() as client:
        job = client.submit(**JOB)
    consortium.wait_until_held("east")
    for name, process in reversed(consortium.processes.items()):
        process.terminate()
        assert process.wait(20) == 0
        assert "Traceback" not in consortium.log(name)
    assert Audit(consortium.root / "east").state(job) == "shared"
