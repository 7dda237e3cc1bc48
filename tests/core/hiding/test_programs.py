import signal
import threading

import numpy as np
import pytest

from veilmine.core.hiding import programs


def program():
    made = programs.Program()
    made.add(made.sums([1]), made.variables(2, 1, whole=True), 1)
    return made


def test_ctrl_c_does_not_wait_for_the_solver(monkeypatch):
    release, solvers = threading.Event(), []

    def deaf(*_, **__):
        solvers.append(threading.current_thread())
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        release.wait(60)

    monkeypatch.setattr(programs, "milp", deaf)
    try:
        with pytest.raises(KeyboardInterrupt):
            program().solve(60)
        assert solvers[0] is not threading.main_thread()
        assert solvers[0].is_alive() and solvers[0].daemon
    finally:
        release.set()


def test_the_solver_s_failure_reaches_the_caller(monkeypatch):
    monkeypatch.setattr(programs, "milp", lambda *_, **__: np.empty(1 << 60, np.uint8))
    with pytest.raises(MemoryError):
        program().solve(60)
