"""A hash table of candidates, so that a point that comes up again is known by its first id.

A dict of bytes would do the same, at four times the time and twice the memory of a cheap search.
"""

import numba
import numpy as np

from swarm.arrays import Array, Floats, Ints

EMPTY = -1
_MIXER, _SPREADER = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xBF58476D1CE4E5B9)
_HALF = np.uint64(32)


@numba.njit(cache=True)
def add(
    table: Ints, known: Floats, owner: Ints, count: int, codes: Floats, problem: Ints
) -> tuple[Ints, Ints]:
    """The id of each row of `codes`, and the rows that were new and are now in `known`.

    `table` has a power of two of slots. With none, nothing is looked up and every row is new.
    """
    ids, fresh = np.empty(len(codes), np.int64), np.empty(len(codes), np.int64)
    bits, known_bits, start = codes.view(np.uint64), known.view(np.uint64), count
    for row in range(len(codes)):
        found = EMPTY
        if len(table):
            slot = _slot(table, known_bits, owner, bits[row], problem[row])
            found = table[slot]
            table[slot] = count if found == EMPTY else found
        if found == EMPTY:
            for axis in range(codes.shape[1]):
                known[count, axis] = codes[row, axis]
            owner[count], fresh[count - start], found = problem[row], row, count
            count += 1
        ids[row] = found
    return ids, fresh[: count - start]


@numba.njit(cache=True, inline="always")
def _slot(table: Ints, known_bits: Array, owner: Ints, bits: Array, problem: int) -> np.int64:
    """Where this candidate is, or else belongs."""
    digest = np.uint64(problem)
    for axis in range(len(bits)):
        word = (bits[axis] ^ (bits[axis] >> _HALF) ^ (np.uint64(axis) * _SPREADER)) * _MIXER
        digest += word ^ (word >> _HALF)
    digest = (digest * _MIXER) >> _HALF
    slot = np.int64(digest & np.uint64(len(table) - 1))
    while table[slot] != EMPTY:
        candidate = table[slot]
        same = owner[candidate] == problem
        for axis in range(len(bits)):
            if not same:
                break
            same = known_bits[candidate, axis] == bits[axis]
        if same:
            break
        slot = (slot + 1) & (len(table) - 1)
    return slot
