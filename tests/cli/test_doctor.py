"""The checks of `veilmine doctor`."""

import datetime
import re
import socket
import threading
from contextlib import suppress

import pytest
from support.commands import eventually

from veilmine import InputError
from veilmine.cli import doctor
from veilmine.core.crypto import identity as identity_module
from veilmine.core.federation import files
from veilmine.core.net.session import VERSION
from veilmine.party.audit import Audit


def faults(consortium, name="north", listing=None, data=None):
    flags = {"federation": listing or consortium.listing, "data": data}
    findings = doctor.examine(consortium.root / name, flags)
    return " ".join(finding for _, finding, verdict in findings if verdict == doctor.FAIL)


def test_doctor_on_a_running_coordinator(consortium, monkeypatch):
    assert "unreachable" in faults(consortium)
    consortium.start("hub")
    eventually(lambda: not faults(consortium))
    assert (
        consortium.command("doctor north --federation federation.toml --data north.csv").status == 0
    )
    done = consortium.command("doctor north --federation federation.toml --data gone.csv")
    assert (done.status, "gone.csv does not exist" in done.error) == (2, True)

    consortium.set_policy("south", "min_count = 'ten'")
    assert "policy.toml: min_count must be" in faults(consortium, "south")
    consortium.members.append(files.create_identity(consortium.root / "new", "new", "party", (), 1))
    assert "does not list" in faults(consortium, "new")
    grown = consortium.list_at(consortium.port, "grown.toml")
    assert "does not accept the certificate of new" in faults(consortium, "new", grown)
    assert "lists other members" in faults(consortium, "north", grown)
    consortium.members[0] = files.create_identity(
        consortium.root / "fake", "hub", "coordinator", (), 1
    )
    assert "wrong certificate" in faults(
        consortium, listing=consortium.list_at(consortium.port, "fake.toml")
    )
    monkeypatch.setattr(doctor, "VERSION", 99)
    assert f"version {VERSION} and north version 99" in faults(consortium)


def test_doctor_on_files(consortium, monkeypatch):
    (consortium.root / "south/member.pem").write_bytes(consortium.members[1].pem)
    assert "wrong certificate for" in faults(consortium, "south")
    (consortium.root / "east/key.pem").chmod(0o644)
    assert "chmod 600" in faults(consortium, "east")
    (consortium.root / "north/ledger.sqlite").write_text("not a database, but long enough to tell")
    assert "Cannot open" in faults(consortium)
    monkeypatch.setattr(identity_module, "_CLOCK_SKEW", datetime.timedelta(days=9))
    consortium.members.append(
        files.create_identity(consortium.root / "old", "old", "party", (), -2)
    )
    listing = consortium.list_at(consortium.port, "old.toml")
    assert "certificate of old expired" in faults(consortium, "old", listing)
    assert "certificate of old expired" in faults(consortium, "ann", listing)
    with pytest.raises(InputError, match="role analyst, and this needs coordinator"):
        files.enrolled(consortium.root / "ann", listing, "coordinator")


def test_doctor_says_why_data_cannot_be_joined(consortium):
    data = str(consortium.root / "north.csv")
    findings = doctor.examine(
        consortium.root / "north", {"federation": consortium.listing, "data": data}
    )
    assert any("cannot serve a vertical job" in it and fault == "ok" for _, it, fault in findings)


def test_doctor_tries_the_rules_to_hide_on_the_data(consortium):
    def finding(item, data=str(consortium.root / "north.csv"), **reading):
        rules = f'rules = [{{ items = ["a", "{item}"] }}]'
        consortium.set_policy("north", f"[hide]\n{rules}\nmin_count = 5")
        flags = {"federation": consortium.listing, "data": data, **reading}
        found = doctor.examine(consortium.root / "north", flags)
        return next(f"{fault} {text}" for subject, text, fault in found if subject == "policy")

    assert re.match("ok .* can be hidden", finding("b"))
    assert re.match("FAIL .*rule 1 of .* not in the data", finding("misspelt"))
    assert re.match("ok .*give --data", finding("misspelt", data=None))
    assert re.match("FAIL .*one process", finding("b", data=None, scheduler="127.0.0.1:1"))


def test_a_lost_ledger_does_not_renew_the_budget(consortium):
    Audit(consortium.root / "north").note("0123456789ab", "charged")
    assert "lacks the charge for job 0123456789ab" in faults(consortium)
    done = consortium.command("party north --federation federation.toml --data north.csv")
    assert (done.status, "Restore the latest ledger" in done.error) == (2, True)


def hang_up(listener):
    with suppress(OSError):
        while True:
            listener.accept()[0].close()


def test_doctor_on_a_wrong_address(consortium, monkeypatch):
    with socket.create_server(("127.0.0.1", consortium.port)) as other_service:
        threading.Thread(target=hang_up, args=[other_service], daemon=True).start()
        assert "not a veilmine coordinator" in faults(consortium)
        other_service.shutdown(socket.SHUT_RDWR)

    monkeypatch.setattr(doctor, "_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", consortium.port)):
        assert "not frozen" in faults(consortium)

    def unknown_name(*_):
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", unknown_name)
    assert "Wrong host name" in faults(consortium)
