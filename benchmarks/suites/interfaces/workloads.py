"""Awkward inputs, each small and large, and the jobs to run on them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from benchmarks.harness import inputs, long_tables
from benchmarks.harness.inputs import Data, Source
from benchmarks.harness.suite import Settings
from benchmarks.suites.interfaces import sources

Options = Mapping[str, str | int | bool]  # the API's keywords


@dataclass(frozen=True)
class Workload:
    data: Source
    min_support: str
    jobs: Mapping[str, Options] = field(default_factory=lambda: {"exact": {}})
    split: tuple[str, ...] = ()  # how `veilmine split` deals the baskets to the parties
    form: sources.Form = sources.AS_IT_IS
    on_dask: bool = False


VIEWS: dict[str, Options] = {
    "exact": {},
    "top-k": {"top_k": True},  # k is the number of itemsets at the threshold
    "closed": {"closed": True, "no_rules": True},
    "maximal": {"maximal": True, "no_rules": True},
}
METHODS: dict[str, Options] = {
    "fdm": {"protocol": "fdm"},
    "sum": {"protocol": "sum"},
    "fpgrowth": {"algorithm": "fpgrowth"},
    "relim": {"algorithm": "relim"},
    "ε = 4": {"epsilon": 4},
    "untrusted": {"untrusted_coordinator": True},
}
FORMATS: dict[str, Options] = {it: {"format": it} for it in ("csv", "parquet", "json", "spmf")}


def _respelled(source: Source, name: str, spell: Callable[[int, list[str]], str]) -> Source:
    def make(settings: Settings) -> Data:
        target = settings.scratch / name
        with source(settings).pooled.open() as old, target.open("wb") as new:
            new.writelines(f"{spell(row, it.split())}\n".encode() for row, it in enumerate(old))
        return Data(target)

    return make


def _with_serials(row: int, items: list[str]) -> str:
    return " ".join([*items, str(10**7 + 2 * row), str(10**7 + 2 * row + 1)])


def _with_long_names(_: int, items: list[str]) -> str:
    return ",".join(f"{'Crème brûlée à la vanille de Madagascar ' * 4}n° {it}" for it in items)


def _published(epsilon: int) -> dict[str, Options]:
    jobs: dict[str, Options] = {it: {} for it in ("dp-relim", "pfp-growth", "truncation")}
    jobs |= {"dpfm": {"top_k": 100}, "tf": {"top_k": 100, "max_length": 3}}
    return {it: {"mechanism": it, "epsilon": epsilon, **more} for it, more in jobs.items()}


def _sized(size: str, baskets: int, chess: str) -> Iterator[tuple[str, Workload]]:
    usual = inputs.generated(baskets, items=3_000, seed=11)
    long = inputs.generated(baskets // 10, items=5_000, seed=12, mean_length=100)
    named = _respelled(inputs.generated(baskets // 5, 3_000, 13), "named.csv", _with_long_names)
    epsilon = 2_000_000 // baskets  # the same noise for the threshold, at either size
    vertical: dict[str, Options] = {"exact": {}, "private": {"epsilon": epsilon}}
    for name, workload in {
        "usual": Workload(usual, "0.01", VIEWS),
        "methods": Workload(usual, "0.01", METHODS),
        "published": Workload(usual, "0.01", _published(epsilon)),
        "long-baskets": Workload(long, "0.08"),
        "many-items": Workload(_respelled(usual, "serials.dat", _with_serials), "0.01"),
        "long-names": Workload(named, "0.01"),
        "skewed": Workload(usual, "0.01", split=("--parties", "6", "--skew", "3")),
        "vertical": Workload(long_tables.cut(usual, parties=2), "0.04", vertical),
        "low-overlap": Workload(long_tables.cut(usual, parties=2, overlap="0.05"), "0.04"),
        "many-rules": Workload(inputs.public("chess.dat"), chess, FORMATS),
        **{name: Workload(usual, "0.01", form=form) for name, form in sources.FORMS.items()},
        "xlsx": Workload(inputs.generated(baskets // 10, 3_000, 11), "0.02", form=sources.WORKBOOK),
        "dask": Workload(usual, "0.01", form=sources.PARQUET, on_dask=True),
    }.items():
        yield f"{name}-{size}", workload


WORKLOADS = dict([*_sized("small", 10_000, "0.9"), *_sized("large", 500_000, "0.8")])
