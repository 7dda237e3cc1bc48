"""One party of a secure horizontal Apriori in MPyC, opening only the frequent counts.

Each party is a process that reads its own file and counts candidates with numpy. One vectorised
comparison per level says which pooled counts reach the threshold, and only those are opened.

MPyC is given an easier job than veilmine: the item catalogue is public, so nothing is spent on
finding the items privately, and its connections are not encrypted.
"""

from itertools import chain
from pathlib import Path

import numpy as np
from mpyc.runtime import mpc

from benchmarks.peers import command
from benchmarks.peers.apriori import extend
from benchmarks.peers.mpyc_loopback import connected
from benchmarks.peers.rules import strong_rules


def pooled(local: np.ndarray, bits: int) -> mpc.SecureArray:
    """Secret-share each party's vector, and add them."""
    first, *others = mpc.input(mpc.SecInt(bits).array(local))
    return sum(others, first)


async def open_sum(local: np.ndarray) -> list[int]:
    return (await mpc.output(pooled(local, 32))).tolist() if len(local) else []


async def reaches(local: np.ndarray, min_count: int) -> np.ndarray:
    """Open one bit per candidate: whether its pooled count is at least `min_count`."""
    # A comparison costs by the bit. Clipping keeps the answer, and bounds the difference.
    bits = ((len(mpc.parties) - 1) * min_count).bit_length() + 1
    below = pooled(np.minimum(local, min_count), bits) < min_count
    return await mpc.output(below) == 0


async def mine(baskets: list[list[str]], catalogue: list[str], min_count: int) -> command.Counts:
    found: dict[frozenset[str], int] = {}

    async def keep_frequent(level: np.ndarray, local: np.ndarray, names: list[str]) -> np.ndarray:
        if not len(level):
            return level
        frequent = await reaches(local, min_count)
        totals = await open_sum(local[frequent])
        for itemset, total in zip(level[frequent].tolist(), totals, strict=True):
            found[frozenset(names[item] for item in itemset)] = total
        return level[frequent]

    position = {name: index for index, name in enumerate(catalogue)}
    sets = list(map(set, baskets))
    items = np.fromiter(map(position.__getitem__, chain.from_iterable(sets)), np.intp)
    rows = np.repeat(np.arange(len(sets)), list(map(len, sets)))
    singles = np.arange(len(catalogue))[:, None]
    local = np.bincount(items, minlength=len(catalogue))
    kept = (await keep_frequent(singles, local, catalogue)).ravel()

    names = [catalogue[item] for item in kept]
    held = np.isin(items, kept)
    matrix = np.zeros((len(kept), len(sets)), np.float32)  # exact below 2**24 rows
    matrix[np.searchsorted(kept, items[held]), rows[held]] = 1
    pairs = np.triu_indices(len(kept), 1)
    local = (matrix @ matrix.T)[pairs].astype(np.int64)
    level = await keep_frequent(np.column_stack(pairs), local, names)

    bitmaps = np.packbits(matrix > 0, axis=1)
    while len(level := extend(level)):
        shared = np.bitwise_and.reduce(bitmaps[level], axis=1)
        local = np.bitwise_count(shared).sum(axis=1, dtype=np.int64)
        level = await keep_frequent(level, local, names)
    return found


async def main() -> None:
    parser = command.options(__doc__)
    parser.add_argument("--catalogue", type=Path, required=True)
    args = parser.parse_args()  # MPyC has already taken its own options out

    baskets = command.read_baskets(args.data)
    catalogue = args.catalogue.read_text(encoding="utf-8").splitlines()
    async with connected():
        (transactions,) = await open_sum(np.array([len(baskets)]))
        counts = await mine(baskets, catalogue, args.min_count)

    if mpc.pid == 0:
        command.write_itemsets(args.out, counts, transactions)
        command.write_rules(args.out, strong_rules(counts, transactions, args.min_confidence))


if __name__ == "__main__":
    mpc.run(main())
