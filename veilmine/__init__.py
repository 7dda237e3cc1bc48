"""Mine association rules across organisations without showing each other the data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from veilmine.core.errors import InputError, JobError, VeilmineError

if TYPE_CHECKING:
    from veilmine.api import mine, simulate
    from veilmine.client import Client
    from veilmine.collected import Reports
    from veilmine.forecast import preview
    from veilmine.hiding.api import Sanitized, hide
    from veilmine.optimizer import optimize_rr
    from veilmine.respondent import Randomizer
    from veilmine.result import Itemset, Result, Rule
    from veilmine.survey import estimate, randomize
    from veilmine.trees import tree

__version__ = "0.1.0"
__all__ = [
    "Client",
    "InputError",
    "Itemset",
    "JobError",
    "Randomizer",
    "Reports",
    "Result",
    "Rule",
    "Sanitized",
    "VeilmineError",
    "estimate",
    "hide",
    "mine",
    "optimize_rr",
    "preview",
    "randomize",
    "simulate",
    "tree",
]

# Loaded on first use, so that `veilmine --help` needs neither numpy nor gRPC.
_HOMES = {
    "hide": "hiding.api",
    "Sanitized": "hiding.api",
    "mine": "api",
    "simulate": "api",
    "Client": "client",
    "preview": "forecast",
    "Itemset": "result",
    "Result": "result",
    "Rule": "result",
    "Randomizer": "respondent",
    "Reports": "collected",
    "randomize": "survey",
    "estimate": "survey",
    "optimize_rr": "optimizer",
    "tree": "trees",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'veilmine' has no attribute {name!r}")
    return getattr(import_module(f"veilmine.{_HOMES[name]}"), name)
