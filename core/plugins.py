"""Protocols and mechanisms from other packages, named by entry points (docs/extending.md).

A plug-in runs inside each member with all of its rights, so nothing here can vouch for its privacy.
Naming one only reads package metadata: its code loads when a job runs, after the policy's say.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from veilmine.core.errors import InputError
from veilmine.core.options import choice

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

PUBLISHED = ("dp-relim", "pfp-growth", "truncation", "dpfm", "tf")


@dataclass(frozen=True)
class Registry:
    group: str
    built_in: tuple[str, ...]

    def is_plugin(self, name: str | None) -> bool:
        return name is not None and name not in self.built_in

    def convert(self, value: Any) -> str:
        """For an option. A built-in name costs no search, and no plug-in can take it over."""
        if value in self.built_in:
            return str(value)
        added = sorted(self._installed().names - set(self.built_in))
        return str(choice(*self.built_in, *added)(value))

    def load(self, name: str) -> Any:
        points = self._installed().select(name=name)
        if len(targets := {point.value for point in points}) != 1:
            raise InputError(
                f"{len(targets)} installed packages offer {name!r} in {self.group}; "
                "install exactly one."
            )
        try:
            return points[name].load()
        except (ImportError, AttributeError) as error:
            raise InputError(f"Cannot load the plug-in {name!r}: {error}. Reinstall it.") from None

    def _installed(self) -> "EntryPoints":
        from importlib.metadata import entry_points  # slow to load, and to search

        return entry_points(group=self.group)


PROTOCOLS = Registry("veilmine.protocols", ("sealed", "fdm", "sum"))
MECHANISMS = Registry("veilmine.mechanisms", ("auto", "sieve", *PUBLISHED))
