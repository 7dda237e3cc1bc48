import ast
import inspect
import os
import random
import re
import subprocess
import sys
import textwrap
from fractions import Fraction
from pathlib import Path
from types import UnionType
from typing import Any, get_args

import pytest
from support import reference
from support.commands import veilmine as command
from support.reference import itemsets_of, random_baskets

import veilmine
from veilmine.core.errors import RULES
from veilmine.results.keywords import as_keywords

BASKETS = random_baskets(random.Random(2), 60)
ITEMS = sorted(set().union(*BASKETS))
EXPECTED = reference.frequent(BASKETS, 9)


@pytest.mark.parametrize("protocol", ["sealed", "fdm", "sum"])
def test_parties_in_memory_and_on_disk(tmp_path, capfd, monkeypatch, protocol):
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:1")  # loopback calls must ignore it
    (tmp_path / "third.csv").write_text("a,b\nc\n")
    parts = [[], BASKETS, tmp_path / "third.csv"]
    result = veilmine.simulate(parts, min_count=9, exact=True, protocol=protocol)
    assert itemsets_of(result) == reference.frequent([*BASKETS, "ab", "c"], 9)
    assert (result.parties, result.transactions) == (3, 62)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(("parties", "skew"), [(2, 0), (12, 3)])
def test_one_list_of_baskets_is_cut(parties, skew):
    phases = []
    result = veilmine.simulate(
        BASKETS, parties=parties, skew=skew, min_count=9, exact=True, progress=phases.append
    )
    assert (result.parties, itemsets_of(result)) == (parties, EXPECTED)
    assert "level 2" in [phase.name for phase in phases]


def test_itemsets_and_rules_are_sequences():
    result = veilmine.mine(BASKETS, min_count=9)
    for rows in (result.itemsets, result.rules):
        listed = list(rows)
        assert (rows[0], rows[-1], rows[1:9:2]) == (listed[0], listed[-1], listed[1:9:2])
        assert listed[3] in rows
        with pytest.raises(IndexError):
            rows[len(listed)]


@pytest.mark.parametrize("least", [9, 999])
def test_to_pandas_uses_mlxtend_names(least):
    itemsets, rules = veilmine.mine(BASKETS, min_count=least).to_pandas()
    expected = reference.frequent(BASKETS, least)
    assert dict(zip(itemsets["itemsets"], itemsets["support"], strict=True)) == {
        itemset: count / 60 for itemset, count in expected.items()
    }
    sides = zip(rules["antecedents"], rules["consequents"], strict=True)
    assert set(sides) == set(reference.rules(expected, 0.5))
    assert {"antecedent support", "consequent support", "zhangs_metric", "lift"} < set(rules)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: veilmine.mine(BASKETS, min_suport=0.1), "did you mean 'min_support'"),
        (lambda: veilmine.mine(BASKETS, min_count=True), "must be a number"),
        (lambda: veilmine.mine(BASKETS, min_count=1, closed="no"), "true or false"),
        (lambda: veilmine.mine(BASKETS, min_count=1, protocol="fdm"), "several parties"),
        (
            lambda: veilmine.mine(BASKETS, min_count=1, epsilon=1, catalogue=[]),
            "catalogue is empty",
        ),
        (lambda: veilmine.mine([], min_count=1), "no baskets"),
        (lambda: veilmine.simulate([[], []], min_count=1, exact=True), "no baskets"),
        (lambda: veilmine.mine(BASKETS, min_count=9).save("x", "xml"), "one of csv"),
    ],
)
def test_bad_arguments(call, words):
    with pytest.raises(veilmine.InputError, match=words):
        call()


STUB = Path(veilmine.__file__).with_suffix(".pyi")
PREAMBLE = """# Made from the options' declarations by `python tests/test_api.py`. Do not edit.
# mypy: disable-error-code="override"

import os
from collections.abc import Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any, SupportsIndex, TypeAlias, TypedDict, Unpack

from veilmine.core.errors import InputError, JobError, VeilmineError
from veilmine.core.meter import Progress
from veilmine.core.options import Where
from veilmine.jobs.preview import Preview
from veilmine.simulation.processes import Observer
from veilmine.survey.api import Estimate
from veilmine.survey.optimizer import Front
from veilmine.survey.trees import Tree
"""
ALIASES = """
__version__: str

_Number: TypeAlias = float | Fraction | Decimal | str  # text such as "0.5%"
_Names: TypeAlias = str | int | Iterable[str | int]
"""
# What a caller may give, by the type that the option has once it is parsed.
GIVEN_AS = {
    bool: "bool",
    int: "SupportsIndex",
    str: "str",
    Fraction: "_Number",
    Path: "Where",
    Any: "Any",
    tuple[str, ...]: "_Names",
    tuple[tuple[str, str], ...]: "Where | Mapping[Any, _Names] | Iterable[Any]",
    tuple[tuple[str, ...], ...]: "Where | Iterable[Any]",
    tuple[Fraction, ...]: "_Number | Iterable[_Number]",
}
ALSO_GIVEN_AS = {
    "catalogue": "os.PathLike[str]",
    "bins": "Mapping[str, Iterable[float] | str]",
}


def keyword_type(field):
    parsed = get_args(field.type)[0] if isinstance(field.type, UnionType) else field.type
    return " | ".join(filter(None, [GIVEN_AS[parsed], ALSO_GIVEN_AS.get(field.name), "None"]))


def stub_of(function, typed_dict):
    """Its definition as the source has it, with typed keywords and no body."""
    node = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    node.args.kwarg.annotation = ast.Name(f"Unpack[{typed_dict}]")
    node.decorator_list = []
    node.body = node.body[:1] if function.__doc__ else [ast.Expr(ast.Constant(...))]
    head, _, body = ast.unparse(node).partition("\n")
    return re.sub(r"'([\w |]+)'", r"\1", head) + "\n" + body


def made_stub():
    imports, groups, definitions = [], {}, []

    def typed(function):
        name = "_" + function.__qualname__.title().replace(".", "").replace("_", "") + "Options"
        groups[name] = function.options
        return stub_of(function, name)

    for name in sorted(veilmine._HOMES):
        found = getattr(veilmine, name)
        if inspect.isfunction(found):
            definitions.append(typed(found))
        elif methods := [it for it in vars(found).values() if getattr(it, "options", None)]:
            imports.append(f"from {found.__module__} import {name} as _{name}")
            body = "\n".join([f'"""{inspect.getdoc(found)}\n"""', *map(typed, methods)])
            definitions.append(f"class {name}(_{name}):\n{textwrap.indent(body, '    ')}")
        else:
            imports.append(f"from {found.__module__} import {name}")
    typed_dicts = (
        f"class {name}(TypedDict, total=False):\n"
        + "".join(f"    {key}: {keyword_type(field)}\n" for key, field in options.items())
        for name, options in groups.items()
    )
    exported = f"__all__ = {sorted(veilmine.__all__)}"
    text = "\n".join([PREAMBLE + "\n".join(imports), exported, ALIASES, *typed_dicts, *definitions])
    for step in (["check", "--fix-only", "--select", "I"], ["format"]):
        command = [sys.executable, "-m", "ruff", *step, "--stdin-filename", STUB]
        text = subprocess.check_output(command, input=text, text=True)
    return text


def test_the_stub_has_the_declared_options():
    pytest.importorskip("ruff")
    assert STUB.read_text() == made_stub(), "Run `python tests/test_api.py`."


CALLS = [
    "veilmine.mine('a.csv', min_count=3, bins={'age': [18, 30]}, job='job.toml'",
    "veilmine.simulate([[['a']]], min_support='1%', exact=True, parties=2",
    "veilmine.preview(baskets=90_000, epsilon=1, min_support=0.01",
    "client.run(min_support=0.01, epsilon=1, progress=print",
    "client.submit('job.toml', members=['north']",
    "client.result('id', min_lift=2",
    "veilmine.hide([['a']], [(['a'], ['b'])], min_support=0.01",
    "veilmine.randomize(['a'], epsilon=1, catalogue={'smokes': ['yes', 'no']}",
    "veilmine.estimate('reports', top_k=3",
    "veilmine.tree('reports', target='a', keep=[0.6, 0.9]",
    "veilmine.optimize_rr(prior=[0.5, 0.5]",
    "veilmine.Randomizer(['yes', 'no'], keep=0.9",
]


@pytest.mark.slow
def test_mypy_checks_the_keywords(tmp_path, cache):
    pytest.importorskip("mypy")
    root, lines, expected = STUB.parents[1], [], {}
    lines += ["import veilmine", "client = veilmine.Client('ann', 'federation.toml')"]
    for call in CALLS:
        lines += [f"{call})", f"{call}, min_suport=1)"]
        expected[len(lines)] = "call-arg"
        lines.append(re.sub(r"(\w+)=.*", r"\1=object())", call))
        expected[len(lines)] = "arg-type"
    for page in [root / "README.md", *sorted(root.glob("docs/**/*.md"))]:
        for block in re.findall(r"```python\n(import veilmine\n.*?)```", page.read_text(), re.S):
            lines += [f"def example_{len(lines)}():", *textwrap.indent(block, "    ").splitlines()]
    (tmp_path / "calls.py").write_text("\n".join(lines))
    options = ["--config-file=", "--check-untyped-defs", "--follow-imports=silent"]
    options.append(f"--cache-dir={cache.mkdir('mypy')}")  # the libraries take most of the time
    said = subprocess.run(
        [sys.executable, "-m", "mypy", *options, tmp_path / "calls.py"],
        cwd=root,
        env=os.environ | {"MYPYPATH": ".typing"},
        capture_output=True,
        text=True,
    ).stdout
    errors = re.findall(r"calls.py:(\d+): error: .*\[([\w-]+)\]", said)
    assert {int(line): code for line, code in errors} == expected, said


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("Give --exact, or --epsilon E.", "Give exact=True, or epsilon=E."),
        ("Set --max-length 3 or --no-rules.", "Set max_length=3 or no_rules=True."),
        ("It is for --layout vertical; add that.", 'It is for layout="vertical"; add that.'),
        ("Drop --shape or --key and --top-k.", "Drop `shape` or `key` and top_k."),
        ("A party's '--exact' isn't --closed.", "A party's '--exact' isn't closed=True."),
        ("Run `veilmine jobs fetch --out x` or `veilmine doctor --data`.", None),
        ("Cannot read a/--exact or --exact.csv.", None),
        (RULES["key_rules"], None),
    ],
)
def test_flags_become_keywords(written, read):
    assert as_keywords(written) == (read or written)


def test_each_caller_reads_its_own_names(tmp_path):
    (data := tmp_path / "my --exact data.dat").write_text("a\n")
    with pytest.raises(veilmine.InputError, match="exact=True for true counts"):
        veilmine.simulate(data, min_count=1, exclude="--exact")
    assert "--exact for true counts" in command("simulate", data, "--min-count", 1).stderr
    with pytest.raises(veilmine.InputError, match=r"my --exact data\.dat.* Change `out`"):
        veilmine.mine(data, min_count=1, out=data)
    result = veilmine.mine(data, min_count=2)
    assert "Lower min_support or min_count" in result._repr_html_()
    assert "Lower --min-support or --min-count" in result.to_html()


def test_a_warning_names_keywords_and_keeps_items(caplog):
    veilmine.mine(BASKETS, min_count=9, exclude=["--exact"])
    assert "'--exact'" in caplog.text
    reports = veilmine.randomize(BASKETS * 9, method="svim", top_k=2, epsilon=4, catalogue=ITEMS)
    veilmine.estimate(reports, top_k=3)
    assert "a larger top_k." in caplog.text


if __name__ == "__main__":
    STUB.write_text(made_stub())
