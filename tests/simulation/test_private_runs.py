"""What a private simulation claims and writes."""

import json
from dataclasses import replace

import pytest

import veilmine
from veilmine.simulation import processes


def test_a_simulation_covers_a_person_at_every_party_unless_it_dealt_them(tmp_path):
    paths = [tmp_path / f"{name}.csv" for name in "abc"]
    for path in paths:
        path.write_text("k,p,i\n" + "".join(f"{n},{n},tea\n" for n in range(50)))
    job = {"key": "k", "person": "p", "item": "i", "epsilon": 1, "min_count": 9}
    job["catalogue"] = ["tea"]  # finding items privately takes seconds of real noise
    assert veilmine.simulate(paths, **job).job.sites_per_person == 3
    assert veilmine.simulate(paths[0], **job).job.sites_per_person == 1


@pytest.mark.parametrize("layout", ["horizontal", "vertical"])
def test_the_files_of_a_private_run_hold_no_cost_that_follows_the_rows(layout, tmp_path):
    result = veilmine.simulate(
        [["a", "b"]] * 500,
        parties=2,
        layout=layout,
        epsilon=5,
        min_count=99,
        out=tmp_path,
        exclude="Jo Doe",
    )
    written = json.loads((tmp_path / "run.json").read_text())
    costs = [written["cost"], *written["cost"]["phases"]]
    assert {it[key] for it in costs for key in ("seconds", "bytes")} == {None}
    assert written["read_as"] == []
    assert not any("Jo Doe" in it.read_text() for it in tmp_path.iterdir())
    assert result.cost.bytes  # its owner still has them


def test_a_pure_join_says_what_its_padding_costs():
    job = {"layout": "vertical", "epsilon": 9, "delta": 0, "catalogue": ["a"], "min_count": 9}
    result = veilmine.simulate([["a"]] * 50, parties=2, **job)
    assert result.privacy["delta"] == 2**-40
    old = replace(result, release=replace(result.release, agreement=None))
    assert old.privacy["delta"] == 0


def test_members_that_are_forked_after_opendp_has_loaded_draw_their_own_noise(
    tmp_path, monkeypatch
):
    spy = f"""
import os, sys
from veilmine.core.privacy import samplers
assert "opendp.measurements" in sys.modules
def draw():
    with open({str(tmp_path / "draws")!r}, "a") as file:
        print(samplers.additive(8, 1e6, False).tolist(), file=file)
os.register_at_fork(after_in_child=draw)
"""
    (tmp_path / "spy.py").write_text(spy)
    monkeypatch.syspath_prepend(tmp_path)
    launch = processes._launch
    monkeypatch.setattr(processes, "_launch", lambda preload: launch([*preload, "spy"]))
    veilmine.simulate([["a"]] * 50, parties=2, epsilon=5, min_count=9, catalogue=["a"])
    assert len(set((tmp_path / "draws").read_text().splitlines())) == 3
