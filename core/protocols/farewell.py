"""How a job's end crosses the wire.

Who learns what: only a fixed code leaves a party, with the name of a rule if it refused. An error's
own text, which may quote a file, never does.
"""

from veilmine.core.errors import (
    RULES,
    InputError,
    JobError,
    LimitError,
    PeerError,
    RefusalError,
    UnreadableError,
    VersionError,
    ViolationError,
)
from veilmine.protos.wire_pb2 import Farewell, Rule

COORDINATOR = "The coordinator"  # as a party's peer

_CODES = [
    (UnreadableError, Farewell.UNREADABLE),
    (VersionError, Farewell.VERSION),
    (ViolationError, Farewell.VIOLATION),
    (LimitError, Farewell.STOPPED),
    (MemoryError, Farewell.STOPPED),
    (InputError, Farewell.STOPPED),
]
_MEANINGS = {
    Farewell.DONE: "left before the job was done",
    Farewell.UNREADABLE: "could not read its data for this job, for example for want of a key "
    "column. Its operator should run `veilmine doctor`",
    Farewell.STOPPED: "stopped the job, at a limit or a setting",
    Farewell.VIOLATION: "received a message that breaks the protocol",
    Farewell.VERSION: "speaks another version of the protocol. Install the same release on both",
}
_RULE_OF = {Rule.Value(rule.upper()): rule for rule in RULES}


def farewell_of(party: str, error: BaseException | None) -> Farewell:
    if error is None:
        return Farewell(code=Farewell.DONE)
    if isinstance(error, RefusalError):
        if error.party != party:
            return Farewell(code=Farewell.STOPPED)
        return Farewell(code=Farewell.REFUSED, rule=error.rule.upper())
    code = next((code for kind, code in _CODES if isinstance(error, kind)), Farewell.FAILED)
    return Farewell(code=code)


def explain(peer: str, farewell: Farewell) -> JobError:
    if peer == COORDINATOR:
        return PeerError(f"The coordinator ended the job. {farewell.reason[:1000]}")
    if farewell.code == Farewell.REFUSED and farewell.rule in _RULE_OF:
        return RefusalError(peer, _RULE_OF[farewell.rule])
    return PeerError(f"{peer} {_MEANINGS.get(farewell.code, 'failed; its own log says more')}.")
