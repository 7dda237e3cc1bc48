"""One of three parties of a secure vertical Apriori in MPyC, opening only the frequent counts.

A party ANDs its own items of a candidate into one vector, its part. Each part is secret-shared
once, and each product of two parts is made once. A count is then one inner product, and one
vectorised comparison per level says which counts to open. What one party can count alone stays
out of the protocol.

MPyC is given an easier job than veilmine: line i of every file is the same person, so there is
no join, and its connections are not encrypted.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations

import numpy as np
from mpyc.runtime import mpc

from benchmarks.peers import command
from benchmarks.peers.apriori import extend
from benchmarks.peers.mpyc_loopback import connected
from benchmarks.peers.rules import strong_rules

Items = tuple[int, ...]


def frequent_columns(lines: list[str], min_count: int) -> dict[str, np.ndarray]:
    rows = defaultdict(list)
    for row, line in enumerate(lines):
        for name in set(line.split()):
            rows[name].append(row)
    everyone = np.arange(len(lines))
    return {name: np.isin(everyone, held) for name, held in rows.items() if len(held) >= min_count}


class Counter:
    """Finds the frequent itemsets among candidates. Items are numbered party by party."""

    def __init__(
        self, owners: list[int], columns: dict[int, np.ndarray], rows: int, min_count: int
    ) -> None:
        self.owners, self.columns, self.rows, self.min_count = owners, columns, rows, min_count
        self.secint = mpc.SecInt(rows.bit_length() + 1)
        self.vectors: dict[Items, mpc.SecureArray] = {}

    async def frequent(self, level: list[Items]) -> dict[Items, int]:
        parts = {items: self.parts(items) for items in level}
        own = (it for it in level if len(parts[it]) == 1 and self.owners[it[0]] == mpc.pid)
        counts = {items: int(self.column(items).sum()) for items in own}
        found: dict[Items, int] = {}
        for told in await mpc.transfer({it: n for it, n in counts.items() if n >= self.min_count}):
            found |= told
        if crossing := [factors for factors in parts.values() if len(factors) > 1]:
            self.share(part for factors in crossing for part in factors)
            found |= await self.open_frequent(self.two_factors(crossing))
        return found

    def parts(self, items: Items) -> list[Items]:
        owners = sorted({self.owners[item] for item in items})
        return [tuple(item for item in items if self.owners[item] == owner) for owner in owners]

    def column(self, part: Items) -> np.ndarray:
        return np.logical_and.reduce([self.columns[item] for item in part])

    def share(self, parts: Iterable[Items]) -> None:
        for part in sorted(set(parts) - self.vectors.keys()):
            owner = self.owners[part[0]]
            column = self.column(part) if owner == mpc.pid else np.zeros(self.rows, bool)
            self.vectors[part] = mpc.input(self.secint.array(column.astype(int)), senders=owner)

    def two_factors(self, crossing: list[list[Items]]) -> list[tuple[Items, Items]]:
        """Multiply two of every three parts. Products cost most, so take those of widest use."""
        pairs = [(factors[0], factors[1]) for factors in crossing if len(factors) == 2]
        waiting = {tuple(factors) for factors in crossing if len(factors) == 3}
        serves = defaultdict(set)
        for factors in sorted(waiting):
            for pair in combinations(factors, 2):
                serves[pair].add(factors)
        made = [pair for pair in serves if pair[0] + pair[1] in self.vectors]
        while waiting:
            pair = made.pop() if made else max(serves, key=lambda it: len(serves[it] & waiting))
            left, right = pair
            if left + right not in self.vectors:
                self.vectors[left + right] = self.vectors[left] * self.vectors[right]
            for factors in sorted(serves[pair] & waiting):
                (third,) = set(factors) - {left, right}
                pairs.append((left + right, third))
            waiting -= serves[pair]
        return pairs

    async def open_frequent(self, pairs: list[tuple[Items, Items]]) -> dict[Items, int]:
        counts = mpc.np_fromlist([self.vectors[a] @ self.vectors[b] for a, b in pairs])
        kept = np.flatnonzero(await mpc.output(counts < self.min_count) == 0)
        totals = (await mpc.output(counts[kept])).tolist() if len(kept) else []
        itemsets = (tuple(sorted(pairs[index][0] + pairs[index][1])) for index in kept)
        return dict(zip(itemsets, totals, strict=True))


async def mine(lines: list[str], min_count: int) -> command.Counts:
    own = frequent_columns(lines, min_count)
    offered = await mpc.transfer(sorted(own))
    names = [name for told in offered for name in told]
    owners = [party for party, told in enumerate(offered) for _ in told]
    columns = {item: own[name] for item, name in enumerate(names) if owners[item] == mpc.pid}
    counter = Counter(owners, columns, len(lines), min_count)

    found: dict[frozenset[str], int] = {}
    level: list[Items] = [(item,) for item in range(len(names))]
    while level and (counts := await counter.frequent(level)):
        found |= {frozenset(names[item] for item in items): n for items, n in counts.items()}
        level = list(map(tuple, extend(np.array(sorted(counts))).tolist()))
    return found


async def main() -> None:
    args = command.options(__doc__).parse_args()  # MPyC has already taken its own options out
    if len(mpc.parties) != 3:
        raise SystemExit("Name three parties with -P.")

    lines = args.data.read_text(encoding="utf-8").splitlines()
    async with connected():
        counts = await mine(lines, args.min_count)

    if mpc.pid == 0:
        command.write_itemsets(args.out, counts, len(lines))
        command.write_rules(args.out, strong_rules(counts, len(lines), args.min_confidence))


if __name__ == "__main__":
    mpc.run(main())
