"""No job can hurt a service: each runs in a process that can be killed."""

import re

import psutil
import pytest
from support.commands import eventually
from support.consortium import JOB, OPEN, Consortium, has_ended

import veilmine
from veilmine.party.audit import Audit
from veilmine.party.ledger import Ledger

PAIR = JOB | {"members": "north,south"}
PRIVATE = {"members": "north,south", "epsilon": 3, "min_count": 10, "catalogue": list("abc")}
EXHAUSTED = "stopped the job, most likely at its limit on time or memory"

# Each job writes down some draws of every generator, and then does as the file `fault` says.
FAULTS = """
import importlib, numpy.random, random
from veilmine.core.crypto import randomness
from veilmine.core.privacy import samplers
from veilmine.party import data, rounds
def fault():
    return (folder / "fault").read_text() if (folder / "fault").exists() else ""
run, read_site = rounds.run, data.read_site
async def faulty(*arguments):
    if fault() == "draw":
        pick = samplers.exponential(1.0)
        draws = [
            "opendp" in before, samplers.additive(8, 1e6, True), samplers.additive(8, 1e6, False),
            [pick(numpy.zeros(99)) for _ in range(12)], randomness.random_bytes().hex(),
            random.random(), numpy.random.random(),
        ]
        with (folder / "draws").open("a") as file:
            print(*(str(it).replace("\\n", "") for it in draws), sep="|", file=file)
    ballast = b"x" * 400_000_000 if fault() == "memory" else b""
    while fault() in ("memory", "time"):
        time.sleep(0.01)
    if fault() == "chatter":
        import logging, warnings
        logging.getLogger("library").error("row %s", "secret", exc_info=ValueError("secret"))
        warnings.warn("secret")
        os.write(2, b"secret")
    if fault() == "killed":
        os.kill(os.getpid(), 9)
    if fault() == "refused":
        raise MemoryError
    return await run(*arguments)
def hanging(*arguments, **keywords):
    if fault() == "hang":
        (folder / "fault").write_text(str(os.getpid()))
        time.sleep(600)
    return read_site(*arguments, **keywords)
from veilmine.party import site, worker
site._RECHECK = 600  # so that only the check at a job's start is left
commit = worker._Host.commit
worker._Host.commit = lambda it, job: it._held if fault() == "unpaid" else commit(it, job)
os.register_at_fork(after_in_child=lambda: globals().update(before=set(sys.modules)))
rounds.run, data.read_site = faulty, hanging
"""


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    members = Consortium(tmp_path_factory.mktemp("workers"))
    members.start("hub", "south").start("north", patch=FAULTS).run(**PAIR)
    yield members
    members.kill()


@pytest.fixture
def members(running):
    yield running
    (running.root / "north/fault").write_text("")
    running.set_policy("north", OPEN)
    assert running.run(**PAIR).transactions == 52  # whatever happened, the next job is served


def test_cancelling_kills_the_job_at_the_party_and_the_coordinator(members):
    for name in ("north", "hub"):
        members.hold(name)
        with members.client() as client:
            job = client.submit(**PAIR)
            counting = members.counting(name)
            assert client.cancel(job).state == "cancelled"
        eventually(lambda: has_ended(counting))  # noqa: B023
        members.let_go(name)


@pytest.mark.parametrize(
    ("fault", "limit", "logged"),
    [
        ("time", "max_seconds = 0.2", "passed max_seconds = 0.2"),
        ("memory", "max_memory_mb = 300", "passed max_memory_mb = 300"),
        ("killed", "", "its process was killed"),
        ("refused", "", "ran out of memory"),
    ],
)
def test_a_private_job_at_a_limit_has_paid_and_is_not_told_which(members, fault, limit, logged):
    members.set_policy("north", OPEN + limit)
    (members.root / "north/fault").write_text(fault)
    with members.client() as client, pytest.raises(veilmine.JobError) as failure:
        client.result(job := client.submit(**PRIVATE))
    assert str(failure.value) == (
        f"north {EXHAUSTED}. Raise the threshold, set max_length, or ask its operator for more."
    )
    assert Ledger(members.root / "north").charges()[-1].job == job
    eventually(lambda: re.search(f"{job} failed.*{logged}", members.log("north")))


def test_what_a_library_says_in_a_job_reaches_the_log_without_its_text(members):
    (members.root / "north/fault").write_text("chatter")
    members.run(**PAIR)
    eventually(
        lambda: re.search("library logged ValueError.*\n.*UserWarning", members.log("north"))
    )
    assert "secret" not in members.log("north")


def test_only_keys_leave_before_the_charge_whatever_the_worker_does(members):
    (members.root / "north/fault").write_text("unpaid")
    with members.client() as client, pytest.raises(veilmine.JobError, match="north failed"):
        client.result(job := client.submit(**PRIVATE))
    eventually(lambda: Audit(members.root / "north").state(job) == "failed")


@pytest.mark.parametrize(
    ("policy", "message"), [("", "allow_exact"), (OPEN + 'exclude = "a"', "changed its policy")]
)
def test_the_policy_is_checked_once_more_as_a_job_starts(members, policy, message):
    members.set_policy("south", OPEN + 'approval = "manual"')
    north, south = (Audit(members.root / name) for name in ("north", "south"))
    with members.client() as client:
        job = client.submit(**PAIR)
        eventually(
            lambda: south.pending() and (job, "accepted") in {e[1:3] for e in north.entries()}
        )
        members.set_policy("north", policy)
        south.decide(job, True)
        with pytest.raises(veilmine.JobError, match=f"north .*{message}"):
            client.result(job)
    members.set_policy("south", OPEN)
    eventually(lambda: north.state(job) in ("refused", "failed"))


def test_the_coordinator_has_limits_too(members):
    (settings := members.root / "hub/service.toml").write_text("max_seconds = 0.2")
    members.reload("hub")
    members.hold("hub")
    with pytest.raises(veilmine.JobError, match=f"The coordinator {EXHAUSTED}"):
        members.run(**PAIR)
    members.let_go("hub")
    settings.unlink()
    members.reload("hub")


@pytest.mark.parametrize("ending", ["cancelled", "timed out", "passed by"])
def test_a_read_that_hangs_is_killed_and_holds_up_no_other(members, ending):
    members.set_policy("north", OPEN + "max_read_seconds = 3" * (ending == "timed out"))
    (fault := members.root / "north/fault").write_text("hang")
    (members.root / "north.csv").touch()
    with members.client() as client:
        job = client.submit(**PRIVATE)
        reader = psutil.Process(int(eventually(lambda: re.match(r"\d+", fault.read_text()))[0]))
        if ending == "passed by":
            (members.root / "north.csv").touch()
            assert client.run(**PAIR).parties == 2
        if ending != "timed out":
            client.cancel(job)
        with pytest.raises(veilmine.JobError, match=r"cancelled|north could not read its data"):
            client.result(job)
    eventually(lambda: has_ended(reader))
    assert job not in {it.job for it in Ledger(members.root / "north").charges()}
    eventually(lambda: Audit(members.root / "north").state(job) == "failed")


def test_jobs_that_are_forked_from_one_process_share_no_random_draw(members):
    (members.root / "north/fault").write_text("draw")
    for _ in range(3):
        members.run(**PAIR)
    lines = (members.root / "north/draws").read_text().splitlines()
    inherited, *generators = zip(*(line.split("|") for line in lines), strict=True)
    assert inherited[1:] == ("True", "True")  # OpenDP was loaded before these two were forked
    assert [len(set(draws)) for draws in generators] == [3] * 6


def test_the_data_is_read_once_and_again_if_its_holder_dies(members):
    members.run(**PAIR)
    reads = members.log("north").count("Baskets read")
    members.run(**PAIR)
    assert members.log("north").count("Baskets read") == reads
    eventually(lambda: len(members.descendants("north")) == 2)  # nothing is left of any job
    (holder := members.descendants("north")[-1]).kill()
    eventually(lambda: has_ended(holder))
    members.run(**PAIR)
    eventually(lambda: members.log("north").count("Baskets read") == reads + 1)


def test_no_process_outlives_a_service_that_is_killed(members):
    members.hold("south")
    with members.client() as client:
        client.submit(**PAIR)
    members.wait_until_held("south")
    processes = members.descendants("south")
    assert len(processes) >= 3
    members.kill("south")
    eventually(lambda: all(map(has_ended, processes)))
    members.let_go("south")
    # Data that is missing at a restart may yet come back.
    (away := members.root / "south.csv").rename(members.root / "away")
    members.start("south")
    eventually(lambda: "The data cannot be read" in members.log("south"), 60)
    (members.root / "away").rename(away)
