"""The cases that `make test` runs of the costliest grids. The others are marked `exhaustive`."""

from types import SimpleNamespace

import pytest

from support.paths import ROOT

# Each rule takes a case's parameters. It keeps every protocol, guarantee and guard of its test.
KEPT = {
    "core/hiding/test_hiding_blending.py": {
        "test_at_most_a_quarter_of_what_nearly_holds_is_secret": lambda it: (
            it.kind == "both" or it.count == 5
        ),
    },
    "core/miners/test_exact_horizontal.py": {
        # Seeds from 24 have no dealer.
        "test_every_member_gets_the_brute_force_answer": lambda it: it.seed < 28,
        "test_counts_at_the_edges_of_the_ring": lambda it: (
            not it.untrusted or it.protocol == "sealed" or it.least == 128
        ),
    },
    "core/miners/test_exact_vertical.py": {
        "test_every_member_gets_the_answer_of_a_plain_join": lambda it: it.seed < 12,
        "test_with_no_dealer_every_member_gets_the_answer_of_a_plain_join": lambda it: it.seed < 6,
        # Every case at the edge of a byte, and those just past two bytes.
        "test_counts_at_the_edges_of_the_ring": lambda it: (
            it.rows <= 256 or it.rows == 32_769 or (it.rows == 65_536 and it.untrusted)
        ),
    },
    "core/miners/test_sieve.py": {
        # A simulation takes the top k under Laplace noise, and a threshold under the others.
        "test_sparse_data": lambda it: (
            it.mine.__name__ == "mine" or ("top_k" in it.wanted) == ("delta" in it.options)
        ),
    },
    "core/mpc/dealer/test_join.py": {
        "test_a_partys_slots_do_not_depend_on_which_rows_matched": lambda it: it.others != [0, 9],
    },
    "core/mpc/no_dealer/test_comparison.py": {
        "test_every_member_learns_where_the_sum_reaches_the_threshold": lambda it: (
            it.colluders < 3 or it.least == 441
        ),
    },
    "core/privacy/test_sensitivity.py": {
        "test_a_person_with_thousands_of_baskets": lambda it: (
            not it.dense or it.sites == 1 or it.kind == "pure"
        ),
    },
}


def mark_if_left_out(item):
    rule = KEPT.get(item.path.relative_to(ROOT / "tests").as_posix(), {}).get(item.originalname)
    if rule and not rule(SimpleNamespace(**item.callspec.params)):
        item.add_marker(pytest.mark.exhaustive)
