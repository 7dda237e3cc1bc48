"""Failures that users are told about. Each message names the cause and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager


class VeilmineError(Exception):
    exit_status = 3


class InputError(VeilmineError, ValueError):
    """The data or the options are wrong."""

    exit_status = 2


class JobError(VeilmineError):
    """A well-formed job was refused, or failed."""


class LimitError(JobError):
    """The job would pass a stated limit."""


class PeerError(JobError):
    """Another member left the job or broke the protocol."""


class ViolationError(PeerError):
    """Another member broke the protocol."""

    def __init__(self, member: str, what: str) -> None:
        super().__init__(member, what)
        self.member = member

    def __str__(self) -> str:
        return "{} broke the protocol: {}.".format(*self.args)


class SealError(ViolationError):
    """A letter did not decrypt. Either its sender or the relay is at fault."""


class VersionError(PeerError):
    """Another member runs a release that this one cannot talk to."""


class InterruptionError(PeerError):
    """A member stopped or restarted. A job that has not started goes back into the queue."""


class SilenceError(InterruptionError):
    """Nothing was heard for a job's deadline."""


class ChangedError(InterruptionError):
    """A party's policy or data set is no longer the one under which it accepted a job."""


class ExhaustedError(JobError):
    """A job's process passed a limit on time or memory, or died. Which it was stays in the log."""

    def __str__(self) -> str:
        return f"The job was stopped, since {self.args[0]}."


class UnreadableError(JobError):
    """A party could not read its data. The reason stays with its operator."""


class RefusalError(JobError):
    """A party's policy does not allow the job."""

    def __init__(self, party: str, rule: str) -> None:
        super().__init__(party, rule)
        self.party = party
        self.rule = rule

    def __str__(self) -> str:
        return f"{self.party} refused the job, by its rule {self.rule}: {RULES[self.rule]}"


OUT_OF_MEMORY = (
    "There is not enough memory for this job. Raise the threshold, set --max-length, or use less "
    "data or a larger machine."
)


@contextmanager
def within_memory() -> Iterator[None]:
    """The stated limits suit a few gigabytes. They can be raised, and a machine can have less."""
    try:
        yield
    except MemoryError:
        raise LimitError(OUT_OF_MEMORY) from None


@contextmanager
def found_in(place: object) -> Iterator[None]:
    """Say which file, or which part of one, an `InputError` is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


RULES = {
    "allow_exact": "it releases no exact counts. Use epsilon, or ask it to allow them.",
    "allow_groups": "it gives no exact counts of groups. Drop groups, use epsilon, or ask it to "
    "allow them.",
    "epsilon_budget": "it has too little ε left. Lower epsilon, or ask it for more.",
    "delta_budget": "it has too little δ left. Lower delta, or ask it for more.",
    "min_count": "the job would open an exact count that is too low. Raise the threshold, and do "
    "not use the sum protocol.",
    "count": "it has no person column to count by, or gives exact counts of persons only. Change "
    "count, or ask it to start with --person.",
    "min_colluders": "it wants a job to withstand more organisations. Raise colluders.",
    "min_parties": "it wants more parties with rows in a job. Name more members.",
    "min_sites_per_person": "it wants the noise to cover a person who is known at more parties. "
    "Drop sites_per_person, and any mechanism.",
    "key_rules": "in a private job they could change whom the noise protects, or fail on one "
    "record. Ask it to start with the job's --key-format and --date-bucket.",
    "protocols": "it does not allow this protocol. Use sealed.",
    "mechanisms": "it does not allow this plug-in. Drop mechanism, or ask it to list this one.",
    "independent_coordinator": "a vertical job of three or more parties, or one in which all may "
    "collude, needs a coordinator that is independent of them. Name two members or lower "
    "colluders, or have a neutral organisation host it and each party declare that in its policy.",
    "dataset": "it has no such data set, or has only named ones. Ask it for their names, and "
    "give one as dataset.",
    "analyst_shares": "your share of its budget has too little left. Lower epsilon or delta, or "
    "ask it for more.",
    "restored": "it was restored from a backup, and takes no private job until its operator has "
    "settled what was spent since. `veilmine budget` tells them how.",
    "approval_hours": "its operator did not answer in time. Submit the job again.",
    "approval": "its operator rejected it.",
    "unit": "it has no person column, or protects whole persons only. Drop unit, and any "
    "mechanism.",
    "max_candidates": "the job may take more candidates than it allows. Lower max_candidates.",
    "members": "the job is a repeat, or is not signed by an analyst in its federation file.",
    "hide": "it sanitises its data, and so takes only exact horizontal jobs that count baskets, "
    "without key rules or groups. Run one of those, or leave it out of members.",
    "scheduler": "its rows are on a cluster, which serves no vertical job, plug-in mechanism or "
    "[hide] policy. Run a horizontal job, or ask it to drop --scheduler.",
    "policy": "it cannot read its own policy.toml. Its operator should run `veilmine doctor`.",
}
