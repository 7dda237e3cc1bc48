"""The FP-tree of Han, Pei and Yin (2000), held in arrays and built a depth at a time."""

import numpy as np

from veilmine.core.arrays import Ints, offsets_of, ranges


class FPTree:
    """Rows that share their commonest entries share a path from the root.

    No entry is common to two conditional databases, so many of their trees fit in one of these.
    In place of a parent, a node points into one of its rows, where the rest of its path follows.
    """

    def __init__(self, offsets: Ints, entries: Ints, weights: Ints, universe: int) -> None:
        rows = np.flatnonzero(np.diff(offsets) > 1)
        at, nodes = offsets[rows + 1] - 1, np.zeros(len(rows), np.int64)
        places, totals = [], []  # of the nodes at each depth
        while len(rows):
            distinct, which = np.unique(nodes << 32 | entries.take(at), return_inverse=True)
            places.append(np.empty(len(distinct), np.int64))
            places[-1][which] = at
            totals.append(np.zeros(len(distinct), np.int64))
            np.add.at(totals[-1], which, weights.take(rows))
            more = np.flatnonzero(at > offsets.take(rows))
            rows, at, nodes = rows[more], at[more] - 1, which[more]

        # The header table: each entry's nodes, except the root's children, whose paths are empty.
        deep, weights = (
            np.concatenate([np.zeros(0, np.int64), *it[1:]]) for it in (places, totals)
        )
        ancestors = np.repeat(np.arange(len(places))[1:], [len(it) for it in places[1:]])
        links = np.argsort(labels := entries.take(deep))
        self._entries, self._places = entries, deep[links]
        self._weights, self._ancestors = weights[links], ancestors[links]
        self._header = offsets_of(np.bincount(labels, minlength=universe))
        self.sizes: Ints = np.diff(offsets_of(self._ancestors)[self._header])

    def project(self, leads: slice) -> tuple[Ints, Ints, Ints, Ints]:
        """The conditional pattern bases: the path above each node, with the node's weight."""
        nodes = slice(self._header[leads.start], self._header[leads.stop])
        places, lengths = self._places[nodes], self._ancestors[nodes]
        paths = self._entries.take(ranges(places + 1, lengths))
        return self._entries.take(places), offsets_of(lengths), paths, self._weights[nodes]
