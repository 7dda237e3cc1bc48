"""Settings for veilmine's own processes: start-up and page faults are most of a small job."""

import atexit
import gc
import os


def tune() -> None:
    """Call before numpy is imported."""
    # Imports make no garbage and arrays no cycles; after a fork, collecting would copy pages.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # failures are explained in plain words instead
    # Idle BLAS threads sleep at once, instead of spinning on a core that others need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    # Once glibc has freed a block this large, it reuses smaller ones rather than unmapping them.
    bytes(1 << 24)
