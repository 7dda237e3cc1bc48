"""A standing federation of real processes on loopback."""

import os
import re
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress

import psutil

import veilmine as library
from support.commands import eventually, veilmine
from veilmine.core.federation import files

ROWS = {
    "north": [["a", "b"]] * 30 + [["a", "c", "north's secret"]],
    "south": [["a", "b", "c"]] * 12 + [["b"]] * 9,
    "east": [["c"]] * 7 + [["a", "c"]] * 5,
}
POOLED = [basket for rows in ROWS.values() for basket in rows]
JOB = {"exact": True, "min_count": 10}
OPEN = (
    "allow_exact = true\nindependent_coordinator = true\nepsilon_budget = 1000\ndelta_budget = 1\n"
)

# Makes a member count for as long as the file `hold` is in its folder, and say so with `held`.
HOLD = """
import os, pathlib, time
from veilmine.core.startup import tune
tune()  # before numpy loads, as in the command itself
from veilmine.core.miners import exact_horizontal
count, folder = exact_horizontal.count, pathlib.Path(sys.argv[2])
def slow(*arguments):
    while (folder / "hold").exists():
        (folder / f"held{os.getpid()}").write_text(str(os.getpid()))
        (folder / f"held{os.getpid()}").replace(folder / "held")
        time.sleep(0.02)
    return count(*arguments)
exact_horizontal.count = slow
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Consortium:
    def __init__(self, root):
        self.root, self.processes, self.port = root, {}, free_port()
        roles = {"hub": "coordinator", "ann": "analyst", "bob": "analyst"} | dict.fromkeys(
            ROWS, "party"
        )
        self.members = [
            files.create_identity(root / name, name, role, (), 365) for name, role in roles.items()
        ]
        self.listing = self.list_at(self.port, "federation.toml")
        for name, rows in ROWS.items():
            (root / f"{name}.csv").write_text("".join(",".join(row) + "\n" for row in rows))
            self.set_policy(name, OPEN)

    def list_at(self, port, name):
        (self.root / name).write_text(
            files.federation_text(files.checked(self.members, f"127.0.0.1:{port}"))
        )
        return self.root / name

    def set_policy(self, name, text):
        (self.root / name / "policy.toml").write_text(text)

    def set_keyed(self, name, rows):
        """For a party that starts with `--key card --item item`."""
        lines = (f"{key},{item}\n" for key, items in rows.items() for item in items)
        (self.root / f"{name}.csv").write_text("card,item\n" + "".join(lines))

    def start(self, *names, patch="", listing=None, options=()):
        for name in names or ("hub", *ROWS):
            line = ["coordinator" if name == "hub" else "party", self.root / name]
            line += ["--federation", listing or self.listing, *options]
            line += [] if name == "hub" else ["--data", self.root / f"{name}.csv"]
            program = f"import sys\n{HOLD}\n{patch}\nfrom veilmine.cli import main\nmain()"
            with (self.root / f"{name}.log").open("a") as log:
                self.processes[name] = subprocess.Popen(
                    [sys.executable, "-P", "-c", program, *line], stdout=log, stderr=log
                )
        return self

    def kill(self, *names):
        for name in names or list(self.processes):
            self.processes[name].kill()
            self.processes.pop(name).wait()

    def reload(self, *names):
        """Returns once each has said what came of it."""
        for name in names or list(self.processes):
            before = len(re.findall("[Rr]eloaded", self.log(name)))
            self.processes[name].send_signal(signal.SIGHUP)
            eventually(lambda: len(re.findall("[Rr]eloaded", self.log(name))) > before)  # noqa: B023

    def renew(self, name, days=365):
        new = files.renew_identity(self.root / name, days)
        self.members = [new if it.name == name else it for it in self.members]
        self.list_at(self.port, self.listing.name)

    def descendants(self, name):
        return psutil.Process(self.processes[name].pid).children(recursive=True)

    def hold(self, name):
        (self.root / name / "held").unlink(missing_ok=True)
        (self.root / name / "hold").touch()

    def wait_until_held(self, name):
        eventually((self.root / name / "held").exists)

    def counting(self, name):
        """The process that is held."""
        self.wait_until_held(name)
        return psutil.Process(int((self.root / name / "held").read_text()))

    def let_go(self, name):
        (self.root / name / "hold").unlink()

    def client(self, name="ann"):
        return library.Client(self.root / name, self.listing)

    def run(self, **options):
        with self.client() as client:
            return client.run(**options)

    def command(self, line):
        return veilmine(*line.split(), cwd=self.root)

    def log(self, name):
        return (self.root / f"{name}.log").read_text()

    def footprint(self, name):
        """Resident megabytes, open descriptors and threads."""
        process = self.root / f"/proc/{self.processes[name].pid}"
        pages = int((process / "statm").read_text().split()[1])
        listed = (len(list((process / it).iterdir())) for it in ("fd", "task"))
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6, *listed


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Cable:
    """A TCP relay on loopback, which cuts a connection once it has carried `every` bytes."""

    def __init__(self, port, every=None, silently=False):
        self.cuts, self._target, self.every, self._silently = 0, port, every, silently
        self._listener, self._sockets = socket.create_server(("127.0.0.1", 0)), []
        self._dropped = set()
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        for end in (self._listener, *self._sockets):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
            end.close()

    def drop(self):
        """As a firewall forgets open connections: nothing passes, and nobody is told."""
        self._dropped = set(self._sockets)

    def _accept(self):
        with suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                with suppress(ConnectionError):
                    ends, carried = (
                        (near, socket.create_connection(("127.0.0.1", self._target))),
                        [0],
                    )
                    self._sockets += ends
                    for pair in (ends, ends[::-1]):
                        pair[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                        threading.Thread(
                            target=self._pump, args=(*pair, carried), daemon=True
                        ).start()
                    continue
                near.close()

    def _pump(self, source, sink, carried):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if source in self._dropped:
                    return
                carried[0] += len(data)
                if self.every and carried[0] > self.every:
                    self.cuts += 1
                    if self._silently:
                        return
                    break
                sink.sendall(data)
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
