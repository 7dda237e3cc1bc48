"""The shape of the test suite, and the list of what is packaged."""

import ast
import tomllib

from support.exhaustive import KEPT
from support.paths import ROOT

TESTS = ROOT / "tests"
SETUP = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
PACKAGES = {
    ".".join([name, *path.parent.relative_to(ROOT / folder).parts])
    for name, folder in SETUP["package-dir"].items()
    for path in (ROOT / folder).rglob("__init__.py")
}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from (f"{getattr(node, 'module', '')}.{it.name}" for it in node.names)


def test_no_test_imports_another():
    offenders = [
        (path.name, name)
        for path in TESTS.rglob("*.py")
        for name in imported(path)
        if any(part.startswith(("test_", "conftest")) for part in name.split("."))
    ]
    assert offenders == []


def test_each_folder_of_tests_mirrors_a_package():
    folders = {path.parent.relative_to(TESTS).parts for path in TESTS.rglob("test_*.py")}
    folders -= {("system",), ("benchmarks",)}
    assert {".".join(["veilmine", *it]) for it in folders} <= PACKAGES


def test_each_rule_for_exhaustive_cases_has_its_test():
    for path, rules in KEPT.items():
        text = (TESTS / path).read_text()
        assert [name for name in rules if f"def {name}(" not in text] == []


def test_every_package_is_installed():
    assert set(SETUP["packages"]) == PACKAGES
