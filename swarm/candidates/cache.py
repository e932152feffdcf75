"""A hash table of candidates, so that a point that comes up again is known by its first id.

A dict of bytes would do the same, at four times the time and twice the memory of a cheap search.
"""

import numpy as np

from swarm.arrays import Array, Floats, Ints
from swarm.compiling import compiled

EMPTY = -1
_MIXER, _SPREADER = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xBF58476D1CE4E5B9)
_HALF = np.uint64(32)


def add(
    codes: Floats, problem: Ints, table: Ints, known: Floats, owner: Ints, count: int
) -> tuple[Ints, Ints]:
    """The id of each row of `codes`, and the rows that were new and are now in `known`.

    `table` has a power of two of slots. With none, nothing is looked up and every row is new.
    """
    ids, fresh = np.empty(len(codes), np.int64), np.empty(len(codes), np.int64)
    bits, known_bits = codes.view(np.uint64), known.view(np.uint64)
    added = _add_rows(bits, problem, table, known_bits, owner, count, ids, fresh)
    return ids, fresh[:added]


@compiled
def _add_rows(
    bits: Array, problem: Ints, table: Ints, known_bits: Array, owner: Ints, count: int,
    ids: Ints, fresh: Ints,
) -> int:  # fmt: skip
    """Fill in `ids` and the start of `fresh`, and count the new rows."""
    start = count

    def slot_of(row: int) -> np.int64:
        """Where this candidate is, or else belongs."""
        digest = np.uint64(problem[row])
        for axis in range(bits.shape[1]):
            word = bits[row, axis]
            word = (word ^ (word >> _HALF) ^ (np.uint64(axis) * _SPREADER)) * _MIXER
            digest += word ^ (word >> _HALF)
        digest = (digest * _MIXER) >> _HALF
        slot = np.int64(digest & np.uint64(len(table) - 1))
        while table[slot] != EMPTY:
            candidate = table[slot]
            same = owner[candidate] == problem[row]
            for axis in range(bits.shape[1]):
                if not same:
                    break
                same = known_bits[candidate, axis] == bits[row, axis]
            if same:
                break
            slot = (slot + 1) & (len(table) - 1)
        return slot

    for row in range(len(bits)):
        found = EMPTY
        if len(table):
            slot = slot_of(row)
            found = table[slot]
            table[slot] = count if found == EMPTY else found
        if found == EMPTY:
            for axis in range(bits.shape[1]):
                known_bits[count, axis] = bits[row, axis]
            owner[count], fresh[count - start], found = problem[row], row, count
            count += 1
        ids[row] = found
    return count - start
