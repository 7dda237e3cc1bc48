"""Data that another process is still writing is read whole, or not at all."""

import logging
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import polars as pl
import pytest
from support.commands import veilmine

from veilmine.core.data.options import Reading
from veilmine.core.data.reading import reader, rest, writers
from veilmine.core.data.reading.catalogue import read_catalogue
from veilmine.core.data.reading.reader import read
from veilmine.core.errors import InputError
from veilmine.party.data import read_site

linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells of open files")

# Each writes the lines `0,x0`, `1,x1`, ... with a pause after each.
HOLDING = "file = open(path, 'w')\nfor n in steps(): print(f'{n},x{n}', file=file, flush=True)"
APPENDING = "for n in steps():\n with open(path, 'a') as file: print(f'{n},x{n}', file=file)"
ADDING = "for n in steps():\n with open(f'{path}/{n}.csv', 'w') as file: file.write(f'{n},x{n}')"
STEPS = """
import sys, time
path = sys.argv[1]
def steps():
    for n in range(int(sys.argv[2])):
        yield n
        n or print(flush=True)
        time.sleep(float(sys.argv[3]))
"""


@pytest.fixture(autouse=True)
def defaults(monkeypatch):
    monkeypatch.delenv(rest.SETTING, raising=False)


@contextmanager
def writer(program, path, lines, pause):
    """Entered once the first line is written."""
    line = [sys.executable, "-c", STEPS + program, path, str(lines), str(pause)]
    with subprocess.Popen(line, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        try:
            yield
        finally:
            process.kill()


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(rest, "PATIENCE", 0.3)


@linux
@pytest.mark.versions
def test_a_writer_that_holds_the_file_through_long_pauses(tmp_path):
    with writer(HOLDING, tmp_path / "a.csv", 2, 1.5):
        done = veilmine("inspect", tmp_path / "a.csv")
    assert "Baskets: 2," in done.stdout and "Waiting for" in done.stderr


@pytest.mark.parametrize(
    ("program", "name"), [(APPENDING, "a.csv"), (ADDING, "")], ids=["file", "folder"]
)
def test_a_writer_that_closes_each_piece(tmp_path, program, name):
    with writer(program, tmp_path / name, 6, 0.1):
        assert len(read(tmp_path / name, Reading(shape="baskets")).baskets) == 6


def test_side_tables(tmp_path):
    (tmp_path / "a.csv").write_text("0,5\n")
    with writer(APPENDING, tmp_path / "codes.csv", 6, 0.1):
        dataset = read(tmp_path / "a.csv", Reading(mapping=tmp_path / "codes.csv"))
    assert list(dataset.baskets.names) == ["x0", "x5"]
    with writer(APPENDING, tmp_path / "names.txt", 6, 0.1):
        assert len(read_catalogue(tmp_path / "names.txt")) == 6


def test_a_standing_party_sits_out_longer_pauses_and_logs_what_it_read(tmp_path, caplog):
    caplog.set_level(logging.INFO, "veilmine")
    with writer(APPENDING, tmp_path / "a.csv", 2, 1):
        read_site([tmp_path / "a.csv"], [Reading()], standing=True)
    assert f"Baskets read from {tmp_path / 'a.csv'}: 2." in caplog.messages


def test_the_quiet_period_can_be_set(tmp_path, monkeypatch):
    monkeypatch.setenv(rest.SETTING, "1.5")
    with writer(APPENDING, tmp_path / "a.csv", 2, 1):
        assert len(read(tmp_path / "a.csv", Reading()).baskets) == 2
    monkeypatch.setenv(rest.SETTING, "soon")
    with pytest.raises(InputError, match=rest.SETTING):
        read(tmp_path / "a.csv", Reading())


@pytest.mark.parametrize(
    ("program", "cause"),
    [pytest.param(HOLDING, "open for writing", marks=linux), (ADDING, "keeps changing")],
    ids=["open", "changing"],
)
def test_the_wait_is_bounded(tmp_path, impatient, monkeypatch, program, cause):
    monkeypatch.setattr(rest, "WARY", 0.5)
    path = tmp_path / ("a.csv" if program is HOLDING else "")
    with (
        writer(program, path, 10**6, 60 if program is HOLDING else 0.05),
        pytest.raises(InputError, match=cause),
    ):
        read(path, Reading())


@pytest.mark.parametrize("first", ["a,b\n", 'a,"b'])
def test_a_change_during_the_read_voids_its_result_or_its_error(tmp_path, monkeypatch, first):
    monkeypatch.setenv(rest.SETTING, "0")
    (path := tmp_path / "a.csv").write_text(first)
    opening = reader.open_source

    def overtaken(*arguments):
        content = opening(*arguments)
        if path.read_text() == first:
            path.write_text("a,b\nc,d\n")
        return content

    monkeypatch.setattr(reader, "open_source", overtaken)
    assert len(read(path, Reading()).baskets) == 2


def test_no_wait_for_a_file_at_rest_a_pipe_or_an_open_database(tmp_path, monkeypatch):
    (tmp_path / "a.csv").write_text("a,b\n")
    time.sleep(rest.QUIET)
    monkeypatch.setattr(time, "sleep", lambda _: pytest.fail("it waited"))
    assert len(read(tmp_path / "a.csv", Reading()).baskets) == 1
    with closing(sqlite3.connect(tmp_path / "shop")) as database:
        database.executescript("CREATE TABLE t (item); INSERT INTO t VALUES ('a')")
        database.execute("INSERT INTO t VALUES ('uncommitted')")
        reading = Reading(query="SELECT * FROM t", shape="baskets")
        assert list(read(tmp_path / "shop", reading).baskets.names) == ["a"]
    os.mkfifo(tmp_path / "pipe")
    with subprocess.Popen(["cp", tmp_path / "a.csv", tmp_path / "pipe"]):
        assert len(read(tmp_path / "pipe", Reading()).baskets) == 1


@linux
def test_a_writer_that_opens_the_file_during_the_look_does_not_kill_the_reader(tmp_path):
    look = "from veilmine.core.data.reading.writers import has_writer\n"
    look += "import sys\nfor _ in range(20000): has_writer(sys.argv[1])"
    with writer("for n in steps(): open(path, 'a').close()", tmp_path / "a", 10**9, 0):
        assert subprocess.run([sys.executable, "-c", look, tmp_path / "a"]).returncode == 0


@linux
def test_a_network_mount_that_refuses_every_lease_is_still_read(tmp_path, impatient, monkeypatch):
    device = tmp_path.stat().st_dev
    mount = f"36 25 {os.major(device)}:{os.minor(device)} / /mnt rw shared:1 - nfs4 host:/ rw\n"
    (tmp_path / "mounts").write_text(mount)
    monkeypatch.setattr(writers, "_MOUNTS", tmp_path / "mounts")
    with writer(HOLDING, tmp_path / "a.csv", 1, 60):
        assert len(read(tmp_path / "a.csv", Reading()).baskets) == 1


def test_a_cluster_is_given_no_folder_that_is_still_filling(tmp_path, monkeypatch):
    pl.DataFrame({"item": ["a"]}).write_parquet(tmp_path / "part")
    (folder := tmp_path / "rows").mkdir()
    copying = "import shutil\nfor n in steps(): shutil.copy(f'{path}/../part', f'{path}/{n}.pq')"
    monkeypatch.setattr("veilmine.party.cluster.loading._load", lambda _, files: len(files))
    monkeypatch.setattr("veilmine.party.cluster.loading.Cluster", str)
    with writer(copying, folder, 6, 0.1):
        assert read_site([folder], [Reading(scheduler="tcp://127.0.0.1:1")]) == 6
