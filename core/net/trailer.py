"""How a job's end crosses the wire.

Who learns what: only a fixed code leaves a party, with the name of the rule by which it refused, or
of the member that broke the protocol. An error's own text, which may quote a file, never does.
"""

from asyncio import CancelledError

from veilmine.core.errors import (
    RULES,
    ChangedError,
    ExhaustedError,
    InputError,
    InterruptionError,
    JobError,
    LimitError,
    PeerError,
    RefusalError,
    SealError,
    UnreadableError,
    VersionError,
    ViolationError,
)
from veilmine.core.options import is_member_name
from veilmine.protos.wire_pb2 import Rule, Trailer

COORDINATOR = "The coordinator"  # as a party's peer
EXHAUSTED = (
    "stopped the job, most likely at its limit on time or memory. Raise the threshold, set "
    "max_length, or ask its operator for more"
)

_CODES = [
    (ExhaustedError, Trailer.EXHAUSTED),
    (ChangedError, Trailer.CHANGED),
    (CancelledError, Trailer.STOPPING),
    (UnreadableError, Trailer.UNREADABLE),
    (VersionError, Trailer.VERSION),
    (LimitError, Trailer.STOPPED),
    (MemoryError, Trailer.STOPPED),
    (InputError, Trailer.STOPPED),
]
_MEANINGS = {
    Trailer.DONE: "left before the job was done",
    Trailer.UNREADABLE: "could not read its data for this job, for example for want of a key "
    "column. Its operator should run `veilmine doctor`",
    Trailer.STOPPED: "stopped the job, at a limit or a setting",
    Trailer.EXHAUSTED: EXHAUSTED,
    Trailer.VIOLATION: "received a message that breaks the protocol",
    Trailer.VERSION: "speaks another version of the protocol. Install the same release on both",
}
_RULE_OF = {Rule.Value(rule.upper()): rule for rule in RULES}


def trailer_of(party: str, error: BaseException | None) -> Trailer:
    if error is None:
        return Trailer(code=Trailer.DONE)
    if isinstance(error, RefusalError):
        if error.party != party:
            return Trailer(code=Trailer.STOPPED)
        return Trailer(code=Trailer.REFUSED, rule=error.rule.upper())
    if isinstance(error, ViolationError):
        blame = Trailer.BROKEN_SEAL if isinstance(error, SealError) else Trailer.VIOLATION
        return Trailer(code=blame, member=error.member)
    code = next((code for kind, code in _CODES if isinstance(error, kind)), Trailer.FAILED)
    return Trailer(code=code)


def explain(peer: str, trailer: Trailer) -> JobError:
    if peer == COORDINATOR:
        return PeerError(f"The coordinator ended the job. {trailer.reason[:1000]}")
    if trailer.code == Trailer.CHANGED:
        return ChangedError(f"{peer} changed its policy or its settings before the job started.")
    if trailer.code == Trailer.STOPPING:
        return InterruptionError(f"{peer} was stopped during the job.")
    if trailer.code == Trailer.REFUSED and trailer.rule in _RULE_OF:
        return RefusalError(peer, _RULE_OF[trailer.rule])
    if trailer.code == Trailer.VIOLATION and is_member_name(trailer.member):
        return PeerError(f"{trailer.member} broke the protocol, in a letter to {peer}.")
    if trailer.code == Trailer.VIOLATION and trailer.member == COORDINATOR:
        return PeerError(f"{COORDINATOR} broke the protocol, in a message to {peer}.")
    if trailer.code == Trailer.BROKEN_SEAL and is_member_name(trailer.member):
        return PeerError(
            f"{peer} could not decrypt a letter from {trailer.member}: either the coordinator "
            f"altered it, or {trailer.member} sealed it wrongly."
        )
    return PeerError(f"{peer} {_MEANINGS.get(trailer.code, 'failed; its own log says more')}.")
