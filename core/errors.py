"""Failures that users are told about. Each message names the cause and the remedy."""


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
