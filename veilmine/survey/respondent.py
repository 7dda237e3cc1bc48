"""One respondent's side of randomized response. It loads neither Polars nor gRPC."""

import json
import math
import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any, Self

import numpy as np

from veilmine.core.data.baskets import Baskets
from veilmine.core.errors import InputError
from veilmine.core.names import spelling, tidy_name
from veilmine.core.options import declared, parse
from veilmine.core.randomization import encoding
from veilmine.core.randomization.design import admitted, by_column, design
from veilmine.core.randomization.mechanisms import Mechanism, OneRound
from veilmine.core.randomization.options import TOP_K_METHODS, Randomizing
from veilmine.results.keywords import public

FORMAT_VERSION = 1

_DAMAGE = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)
_ROUNDS = (
    "svim and svsm put questions to many respondents in rounds; use `randomize` for them, or "
    'method="mask" for one basket at a time.'
)


class Randomizer:
    """A public mechanism, with which each respondent randomizes their own record.

    `catalogue` lists one question's answers, or maps several questions to theirs. With
    `method="mask"` it lists the items of baskets. Keywords are the options of `randomize`.
    """

    mechanism: Mechanism

    @public(declared(Randomizing, without=["catalogue", "drop_unknown"]))
    def __init__(
        self, catalogue: Iterable[Any] | Mapping[str, Iterable[Any]], **options: Any
    ) -> None:
        how = settings({**options, "catalogue": catalogue})
        if how.method in TOP_K_METHODS or how.top_k:
            raise InputError(_ROUNDS)
        items = how.catalogue or ()
        of_baskets = how.method in ("mask", "du-zhan") and not isinstance(catalogue, Mapping)
        self.mechanism = design(how, None if of_baskets else by_column(items))

    @classmethod
    def of(cls, mechanism: Mechanism) -> Self:
        made = cls.__new__(cls)
        made.mechanism = mechanism
        return made

    @classmethod
    def from_json(cls, text: str, max_epsilon: float = math.inf) -> Self:
        """A published mechanism. Its ε is computed here, not taken on the publisher's word."""
        if not (isinstance(max_epsilon, Real) and max_epsilon >= 0):  # NaN would admit any ε
            raise InputError(f"max_epsilon must be a number, such as 2; got {max_epsilon!r}.")
        try:
            stored = json.loads(text)
            if (version := stored["format_version"]) != FORMAT_VERSION:
                raise InputError(f"The mechanism has format {version!r}. Upgrade veilmine.")
            made = cls.of(encoding.decode(stored["mechanism"]))
            if made.fingerprint != stored["fingerprint"] or not _is_whole(made.mechanism):
                raise ValueError
            epsilon = made.epsilon
        except InputError:
            raise
        except _DAMAGE:
            raise InputError("The mechanism is damaged or was edited. Restore it.") from None
        if epsilon > max_epsilon:
            raise InputError(
                f"The mechanism has ε = {epsilon:g}, over your limit of {max_epsilon:g}. Ask for "
                "a more private one."
            )
        return made

    def to_json(self) -> str:
        stored = {
            "format_version": FORMAT_VERSION,
            "fingerprint": self.fingerprint,
            "privacy": self.guarantee,
            "mechanism": encoding.encode(self.mechanism),
        }
        return json.dumps(stored, ensure_ascii=False, indent=1) + "\n"

    @property
    def method(self) -> str:
        return self.mechanism.method

    @property
    def epsilon(self) -> float:
        """For the whole record; infinite if the mechanism is not differentially private."""
        return self.mechanism.epsilon

    @cached_property
    def fingerprint(self) -> str:
        return encoding.fingerprint(self.mechanism)

    @property
    def guarantee(self) -> dict[str, Any]:
        private = math.isfinite(self.epsilon)
        return {
            "epsilon": math.ceil(self.epsilon * 1e6 - 1e-6) / 1e6 if private else None,
            "delta": 0.0 if private else None,
            "unit": "record",
            "model": "local",
            "mechanism": self.method,
            "differentially_private": private,
        }

    @public()
    def randomize(self, record: Any) -> str:
        """The report to send, for an answer, a mapping of questions to answers, or a basket.

        Each call spends ε anew: to send it again, keep the report.
        """
        if not isinstance(self.mechanism, OneRound):
            raise InputError(_ROUNDS)
        names = sorted(items_of(record))
        basket = Baskets(names, np.array([0, len(names)]), np.arange(len(names), dtype=np.int32))
        (report,) = self.mechanism.perturb(admitted(basket, self.mechanism)).tolist()
        return f"{self.fingerprint}:{','.join(map(str, report))}"

    def __repr__(self) -> str:
        return f"<Randomizer: {self.method}, {privacy_in_words(self.epsilon)}>"


def _is_whole(mechanism: Mechanism) -> bool:
    """Decoding alone would also admit a part of one, or numbers in place of names."""
    names = (mechanism.method, *mechanism.items)
    return bool(mechanism.bounds) and all(isinstance(name, str) for name in names)


def privacy_in_words(epsilon: float) -> str:
    if math.isinf(epsilon):
        return "NOT differentially private (ε is infinite); for research only"
    return f"ε = {epsilon:.6g} for a whole record"


def items_of(record: Any) -> set[str]:
    if isinstance(record, Mapping):
        named = ((_name(column), _name(value)) for column, value in record.items())
        return {f"{column}={value}" for column, value in named if value}
    several = isinstance(record, Iterable) and not isinstance(record, str | bytes)
    return set(map(_name, record if several else [record])) - {""}


def _name(value: Any) -> str:
    if (name := spelling(value)) is None:
        raise InputError(f"An answer is text or a whole number, not a {type(value).__name__}.")
    return tidy_name(name)


def catalogue_names(catalogue: Any) -> Any:
    """A catalogue as names, if it was given as a file or by column."""
    if isinstance(catalogue, str | os.PathLike):
        from veilmine.core.data.reading.catalogue import read_catalogue

        return read_catalogue(catalogue)
    if isinstance(catalogue, Mapping):
        if not all(isinstance(answers, Iterable) for answers in catalogue.values()):
            raise InputError("The catalogue must give each question a list of its answers.")
        return [f"{_name(it)}={_name(value)}" for it in catalogue for value in catalogue[it]]
    return catalogue


def settings(options: Mapping[str, Any]) -> Randomizing:
    """With the catalogue and the matrix read."""
    given = {**options, "catalogue": catalogue_names(options.get("catalogue"))}
    how = parse(Randomizing, given)
    if isinstance(how.matrix, str | os.PathLike):
        from veilmine.survey.matrix_file import read_matrix

        how = parse(Randomizing, given | {"matrix": read_matrix(Path(how.matrix), how)})
    return how
