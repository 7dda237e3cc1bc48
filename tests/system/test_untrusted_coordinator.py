"""Jobs whose coordinator only relays, in a federation of real processes and in `simulate`."""

import json
import re
from collections import Counter

import pytest
from click.testing import CliRunner
from support import reference
from support.commands import eventually
from support.consortium import JOB, OPEN, Cable, Consortium, free_port
from support.reference import itemsets_of

import veilmine
from veilmine.cli import cli
from veilmine.party.audit import Audit
from veilmine.party.ledger import Ledger
from veilmine.simulation.views import read_views

KEYED = {
    "north": {str(key): ["a", "b"][: 1 + key % 2] for key in range(3000)},
    "south": {str(key): ["c"] for key in range(600, 3300)},
    "east": {str(key): ["a", "c"] for key in range(50)},
}
JOINED = [row + KEYED["south"][key] for key, row in KEYED["north"].items() if key in KEYED["south"]]
POOLED = [row for rows in KEYED.values() for row in rows.values()]
COLUMNS = ["--key", "card", "--item", "item"]
JOIN = JOB | {"layout": "vertical", "members": "north,south"}
WARY = OPEN.replace("independent_coordinator = true", "")

# A member misbehaves once, as the file `fault` in its folder says.
FAULT = """
def is_due(fault):
    due = (path := folder / "fault").exists() and path.read_text() == fault
    return due and not path.unlink()
"""
# It also writes down each key and nonce that it seals with, and what came of them.
PARTY = f"""{FAULT}
import hashlib
from veilmine.core.net import peers
send, Cipher = peers.Peer.send, peers.AESGCM
async def faulty(peer, values):
    while (folder / "hold").exists():
        (folder / "held").touch()
        await peers.asyncio.sleep(0.01)
    await send(peer, values.ravel()[1:] if is_due("short") else values)
class Watched:
    def __init__(self, key):
        self.key, self.cipher = hashlib.sha256(key).hexdigest(), Cipher(key)
        self.decrypt = self.cipher.decrypt
    def encrypt(self, nonce, *rest):
        with (folder / "seals").open("a") as seals:
            print(self.key + nonce.hex(), file=seals)
        return self.cipher.encrypt(nonce, *rest)
peers.Peer.send, peers.AESGCM = faulty, Watched
"""
# It also writes down each letter that arrives, repeats included.
HUB = f"""{FAULT}
import hashlib, uuid
from veilmine.core.jobs.agreement import Conditions
from veilmine.core.net import link
send, take = link.ResumableLink.send, link.ResumableLink._take
async def faulty(self, frame):
    if self.peer == "south":
        if frame.letter.sealed and is_due("seal"):
            frame.letter.sealed = frame.letter.sealed[::-1]
        elif frame.letter.sealed and is_due("address"):
            frame.letter.peer = 9
        elif frame.HasField("signed_keys") and is_due("conditions"):
            frame.signed_keys.keys[0].conditions = Conditions().pack()
        elif b"untrusted_coordinator" in frame.vector.data and is_due("job"):
            data = frame.vector.data
            frame.vector.data = data.replace(b'coordinator": true', b'coordinator":false')
    await send(self, frame)
def watched(self, data, repeats):
    if (frame := link.Frame.FromString(data)).letter.sealed:
        with (folder / "letters").open("a") as letters:
            print(vars(self).setdefault("id", uuid.uuid4()), frame.sequence, file=letters, end=" ")
            print(hashlib.sha256(data).hexdigest(), file=letters)
    return take(self, data, repeats)
link.ResumableLink.send, link.ResumableLink._take = faulty, watched
"""


def command(line):
    done = CliRunner().invoke(cli, line.split())
    assert done.exit_code == 0, done.output
    return done.output


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """North reaches the coordinator through a cable."""
    members = Consortium(tmp_path_factory.mktemp("untrusted"))
    members.cable = Cable(members.port)
    for name, rows in KEYED.items():
        members.set_keyed(name, rows)
    members.start("hub", patch=HUB).start("south", "east", patch=PARTY, options=COLUMNS)
    listing = members.list_at(members.cable.port, "cut.toml")
    yield members.start("north", patch=PARTY, options=COLUMNS, listing=listing)
    members.kill()
    members.cable.close()


@pytest.fixture
def members(running):
    for name in KEYED:
        running.set_policy(name, WARY)
    running.cable.every = None
    return running


def charges(members):
    return [Ledger(members.root / name).charges() for name in KEYED]


def test_two_organisations_with_untouched_policies_join_privately(consortium, monkeypatch):
    consortium.root /= "fresh"
    consortium.root.mkdir()
    monkeypatch.chdir(consortium.root)
    command("keygen hub --name hub --role coordinator --host localhost")
    command("keygen ann --name ann --role analyst")
    for name in ("north", "south"):
        command(f"keygen {name} --name {name} --role party")
        consortium.set_keyed(name, KEYED[name])
    command(
        "federation hub/member.pem north/member.pem south/member.pem ann/member.pem "
        f"--address localhost:{free_port()} --out federation.toml"
    )
    consortium.listing = consortium.root / "federation.toml"
    consortium.start("hub").start("north", "south", options=COLUMNS)

    said = command(
        "submit --layout vertical --epsilon 3 --min-count 600 "
        "--identity ann --federation federation.toml --out out"
    )
    assert "The coordinator was not trusted" in said
    # Its count is 2,400, which is dozens of standard errors above the threshold.
    assert '[""a"", ""c""]' in (consortium.root / "out/itemsets.csv").read_text()
    assert json.loads((consortium.root / "out/run.json").read_text())["coordinator"] == "untrusted"
    assert "The coordinator was not trusted" in (consortium.root / "out/report.html").read_text()
    for name in ("north", "south"):
        assert re.search("coordinator +untrusted", command(f"audit {name}"))


@pytest.mark.parametrize(
    ("south", "asked", "expected"),
    [(OPEN, False, "independent"), (WARY, False, "untrusted"), (OPEN, True, "untrusted")],
    ids=["all agree", "one policy does not", "the job does not"],
)
def test_the_coordinator_is_trusted_only_if_all_agree(members, south, asked, expected):
    members.set_policy("north", OPEN)
    members.set_policy("south", south)
    result = members.run(**JOIN, untrusted_coordinator=asked)
    assert (result.coordinator, itemsets_of(result)) == (expected, reference.frequent(JOINED, 10))
    for name in ("north", "south"):
        entries = {it[1:] for it in Audit(members.root / name).entries()}
        assert (result.roster.job_id, "coordinator", expected) in entries


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ("job", "south refused the job, by its rule members"),
        ("conditions", "The coordinator broke the protocol, in a message to south"),
    ],
)
def test_the_coordinator_cannot_talk_a_party_into_trusting_it(members, fault, complaint):
    members.set_policy("south", OPEN)
    (members.root / "hub/fault").write_text(fault)
    before = Ledger(members.root / "south").charges()
    with pytest.raises(veilmine.JobError, match=complaint):
        members.run(**JOIN | {"exact": None}, epsilon=1, untrusted_coordinator=fault == "job")
    assert Ledger(members.root / "south").charges() == before


def test_three_parties_cannot_join_and_pay_nothing(members):
    members.set_policy("north", OPEN)
    members.set_policy("south", OPEN)
    before, job = charges(members), {"layout": "vertical", "epsilon": 1, "min_count": 10}
    with pytest.raises(veilmine.JobError, match=r"east refused.*Name two members"):
        members.run(**job)
    with pytest.raises(veilmine.InputError, match="Join two parties at a time"):
        members.run(**job, untrusted_coordinator=True)
    assert charges(members) == before


@pytest.mark.parametrize(
    ("job", "rows", "every"),
    [(JOIN, JOINED, 800_000), (JOB, POOLED, 400_000)],
    ids=["vertical", "horizontal"],
)
def test_a_cut_connection_resumes_with_the_same_bytes(members, job, rows, every):
    """`every` is under half of the job's traffic. Far less would make the job crawl."""
    members.cable.every, members.cable.cuts = every, 0
    assert itemsets_of(members.run(**job)) == reference.frequent(rows, 10)
    assert members.cable.cuts >= 2
    arrived = set((members.root / "hub/letters").read_text().splitlines())
    assert set(Counter(it.rpartition(" ")[0] for it in arrived).values()) == {1}
    seals = [it for path in members.root.glob("*/seals") for it in path.read_text().split()]
    assert len(set(seals)) == len(seals) >= len(arrived)


@pytest.mark.parametrize(
    ("member", "fault", "complaint"),
    [
        ("north", "short", "north broke the protocol, in a letter to south"),
        ("hub", "seal", "south could not decrypt a letter from north.*the coordinator altered it"),
        ("hub", "address", "The coordinator broke the protocol, in a message to south"),
    ],
)
def test_a_bad_letter_fails_that_job_alone_and_names_its_source(members, member, fault, complaint):
    (members.root / member / "fault").write_text(fault)
    with pytest.raises(veilmine.JobError, match=complaint):
        members.run(**JOIN)
    assert itemsets_of(members.run(**JOIN)) == reference.frequent(JOINED, 10)


def test_a_job_is_cancelled_in_the_middle_of_its_join(members):
    members.hold("south")
    with members.client() as client:
        job = client.submit(**JOIN)
        members.wait_until_held("south")
        assert client.cancel(job).state == "cancelled"
    members.let_go("south")
    eventually(lambda: all("ann cancelled the job" in members.log(it) for it in ("north", "south")))
    assert itemsets_of(members.run(**JOIN)) == reference.frequent(JOINED, 10)


def test_two_colluders_in_an_exact_job(members):
    result = members.run(**JOB, colluders=2, catalogue=list("abc"))
    assert (result.coordinator, itemsets_of(result)) == (
        "untrusted",
        reference.frequent(POOLED, 10),
    )


def test_two_colluders_in_a_private_job_without_a_catalogue(members):
    # Every count is dozens of standard errors from this threshold.
    result = members.run(epsilon=50, min_count=700, colluders=2)
    assert result.coordinator == "untrusted"
    assert itemsets_of(result).keys() == reference.frequent(POOLED, 700).keys()


def test_too_many_colluders_are_told_what_to_do(members):
    with pytest.raises(veilmine.JobError, match=r"independent_coordinator: .* lower colluders"):
        members.run(**JOB, colluders=3)
    with pytest.raises(veilmine.InputError, match=r"no honest member.* at most 2"):
        members.run(**JOB, colluders=3, untrusted_coordinator=True)


def test_a_simulated_join_records_the_letters_at_their_two_ends_only(tmp_path):
    parts = [KEYED["north"], KEYED["south"]]
    job = JOB | {"layout": "vertical", "untrusted_coordinator": True}
    result = veilmine.simulate(parts, **job, record=tmp_path, latency=1, bandwidth=1000)
    assert (result.coordinator, itemsets_of(result)) == (
        "untrusted",
        reference.frequent(JOINED, 10),
    )

    def letters(member, action):
        return [it.values.tobytes() for it in views[member] if it.action == action]

    views = read_views(tmp_path)
    assert letters("party-1", "wrote") == letters("party-2", "read") != []
    assert letters("coordinator", "read") == []
