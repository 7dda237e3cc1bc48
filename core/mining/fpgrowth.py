"""The FP-tree of Han, Pei and Yin (2000), held in arrays and built a depth at a time."""

import numpy as np

from veilmine.core.arrays import Ints, offsets_of


class FPTree:
    """Rows that share their commonest entries share a path from the root.

    No entry is common to two conditional databases, so many of their trees fit in one of these.
    """

    def __init__(self, offsets: Ints, entries: Ints, weights: Ints, universe: int) -> None:
        rows = np.flatnonzero(np.diff(offsets) > 1)
        at, nodes, size = offsets[rows + 1] - 1, np.zeros(len(rows), np.int64), 1
        keys, totals = [np.zeros(1, np.int64)], [np.zeros(1, np.int64)]  # node 0 is the root
        while len(rows):
            distinct, which = np.unique(nodes << 32 | entries.take(at), return_inverse=True)
            keys.append(distinct)
            totals.append(np.zeros(len(distinct), np.int64))
            np.add.at(totals[-1], which, weights.take(rows))
            more = np.flatnonzero(at > offsets.take(rows))
            rows, at, nodes = rows[more], at[more] - 1, which[more] + size
            size += len(distinct)
        self._parents, self._entries = np.divmod(np.concatenate(keys), 1 << 32)
        self._weights = np.concatenate(totals)
        self._ancestors = np.repeat(np.arange(-1, len(keys) - 1), list(map(len, keys)))

        # The header table: each entry's nodes, except the root's children, whose paths are empty.
        deep = np.flatnonzero(self._ancestors > 0)
        self._links = deep[np.argsort(self._entries[deep])]
        self._header = offsets_of(np.bincount(self._entries[deep], minlength=universe))
        self.sizes: Ints = np.diff(offsets_of(self._ancestors[self._links])[self._header])

    def project(self, leads: slice) -> tuple[Ints, Ints, Ints, Ints]:
        """The conditional pattern bases: the path above each node, with the node's weight."""
        nodes = self._links[self._header[leads.start] : self._header[leads.stop]]
        offsets = offsets_of(self._ancestors[nodes])
        paths = np.empty(offsets[-1], np.int64)
        at, above = offsets[:-1], self._parents[nodes]
        while len(at):
            paths[at] = self._entries.take(above)
            above = self._parents.take(above)
            more = np.flatnonzero(above)
            at, above = at.take(more) + 1, above.take(more)
        return self._entries[nodes], offsets, paths, self._weights[nodes]
