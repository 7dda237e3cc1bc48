"""What a job makes known to its members. Rules and views are derived from it alone."""

from dataclasses import dataclass

from veilmine.core.jobs.agreement import Agreement
from veilmine.core.mining.itemsets import Itemsets


@dataclass(frozen=True)
class Release:
    transactions: int
    min_count: int
    itemsets: Itemsets
    swamped_length: int | None = None  # from this length on, noise hid the threshold
    floor: int | None = None  # if above the threshold: rarer items could not be told from noise
    agreement: Agreement | None = None  # not stored at format 1, where a job ran as it was given
    transactions_error: float | None = None  # the standard error, if `transactions` is noisy
    expected_false: float | None = None  # reported itemsets that are truly under the threshold
    expected_missed: float | None = None  # and the reverse
    correlation: float | None = None  # of the errors of an itemset and its subsets
