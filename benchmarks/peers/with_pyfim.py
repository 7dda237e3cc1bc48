"""Itemsets and rules with pyfim, on the pooled file with no privacy.

The rules are derived from the itemsets. Asking pyfim for them would read and mine the baskets a
second time, and give only one-item consequents.
"""

import fim

from benchmarks.peers import command
from benchmarks.peers.rules import strong_rules


def main() -> None:
    parser = command.options(__doc__)
    parser.add_argument("--algorithm", choices=["eclat", "fpgrowth", "apriori"], default="eclat")
    args = parser.parse_args()

    baskets = command.read_baskets(args.data)
    transactions = len(baskets)
    baskets.append([])  # pyfim omits an item that is in every basket
    mine = getattr(fim, args.algorithm)
    found = mine(baskets, target="s", supp=-args.min_count, report="a")  # negative: a count
    counts = {frozenset(items): int(count) for items, count in found}

    command.write_itemsets(args.out, counts, transactions)
    command.write_rules(args.out, strong_rules(counts, transactions, args.min_confidence))


if __name__ == "__main__":
    main()
