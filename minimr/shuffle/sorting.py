"""A stable sort of encoded keys that also finds where the groups of equal keys start.

NumPy sorts 64-bit ints many times as fast as anything compares strings. So each round packs a row's
group so far, the next few bytes of its key and its place in the group into one int, and sorts those.
Only the rows that still tie go on to the next round.
"""

import sys

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from minimr.columns import Column, Ints, offsets_of, parts, unwrap, wrap

_KEEP = np.array([(1 << 64) - (1 << 64 - 8 * n) for n in range(9)], np.uint64)  # the first n bytes of eight
_ROUNDS = 24  # beyond this, or with few rows left, comparing the keys is quicker
_FEW = 2000
_PROBE = 2048
_STRIDE = 1 << 13  # rows whose temporary arrays stay in the cache


def number(keys: Column) -> tuple[Column, NDArray[np.int32]]:
    """The distinct keys in order of appearance, and which of them each row has. `keys` may be chunked."""
    coded = keys.dictionary_encode()
    chunks = getattr(coded, "chunks", [coded])
    return chunks[0].dictionary, np.concatenate([unwrap(chunk.indices) for chunk in chunks])


def arrange(keys: Column) -> tuple[Ints, Ints]:
    """The rows in the order of their keys, and the bounds of each group in that order."""
    if not _repetitive(keys):
        order, first = _sort(keys)
        return order, np.append(np.flatnonzero(first), len(keys))
    distinct, ids = number(keys)
    ranks = np.empty(len(distinct), np.int64)
    ranks[_sort(distinct)[0]] = np.arange(len(distinct))
    return arrange_numbers(ranks[ids])


def arrange_numbers(ids: NDArray[np.integer]) -> tuple[Ints, Ints]:
    """`arrange` for keys that are the ints from zero up."""
    packed = ids.astype(np.int64) << 32
    packed |= np.arange(len(ids))
    packed.sort()
    packed &= 0xFFFFFFFF
    return packed, offsets_of(np.bincount(ids))


def bounds_of(sorted_keys: Column) -> Ints:
    """The bounds of the groups of equal keys."""
    return np.flatnonzero(np.concatenate([[True], unwrap(pc.not_equal(sorted_keys[1:], sorted_keys[:-1])), [True]]))


def _repetitive(keys: Column) -> bool:
    """Whether it pays to hash the keys and sort only the distinct ones."""
    if len(keys) < 8 * _PROBE:
        return False
    probe = keys.take(wrap(np.arange(_PROBE) * (len(keys) // _PROBE)))
    return len(probe.unique()) < 0.97 * _PROBE


def _sort(keys: Column) -> tuple[Ints, NDArray[np.bool_]]:
    """The order of the rows, and whether each in that order is the first with its key."""
    order, first = np.arange(len(keys)), np.zeros(len(keys), bool)
    first[:1] = True
    places = order.copy()  # in `order`, of the rows that still tie
    if len(keys) >= _FEW:
        offsets, data = parts(keys)
        text = _as_words(data[offsets[0] : offsets[-1]])
        rows, fresh = places, first.copy()
        at, left = offsets[:-1] - offsets[0], np.diff(offsets)  # the bytes of each key that are yet to be looked at
        for _ in range(_ROUNDS):
            moved, fresh, used = _round(_next_words(text, at, left), fresh)
            if moved is not None:
                rows, left = rows.take(moved), left.take(moved)
                order[places], first[places] = rows, fresh
            # No encoding is the start of another, so keys that tie up to their end are equal.
            tied = np.flatnonzero(~(fresh & np.append(fresh[1:], True)) & (left > used))
            at = at.take(tied if moved is None else moved.take(tied)) + used
            places, rows, fresh, left = places.take(tied), rows.take(tied), fresh.take(tied), left.take(tied) - used
            if len(places) < _FEW:
                break
    if len(places):
        rest = keys.take(wrap(order[places]))
        ranked = pc.sort_indices(rest)
        order[places] = order[places][unwrap(ranked)]
        first[places[bounds_of(rest.take(ranked))[:-1]]] = True
    return order, first


def _as_words(data: NDArray[np.uint8]) -> NDArray[np.uint64]:
    """Bytes as big-endian ints, with a spare one at the end."""
    words = np.zeros(len(data) // 8 + 2, np.uint64)
    words.view(np.uint8)[: len(data)] = data
    return words.byteswap(inplace=True) if sys.byteorder == "little" else words


def _next_words(text: NDArray[np.uint64], at: Ints, left: Ints) -> NDArray[np.uint64]:
    """The next eight bytes of each key as an int, with zeros past its end."""
    words = np.empty(len(at), np.uint64)
    for lo in range(0, len(at), _STRIDE):
        some = slice(lo, lo + _STRIDE)
        index, shift = at[some] >> 3, (at[some].view(np.uint64) & 7) << 3
        joined = text.take(index) << shift | text[1:].take(index) >> 64 - shift
        np.bitwise_and(joined, _KEEP.take(left[some], mode="clip"), out=words[some])
    return words


def _round(words: NDArray[np.uint64], first: NDArray[np.bool_]) -> tuple[Ints | None, NDArray[np.bool_], int]:
    """Sort each group by its words: where the rows come from, the new groups, and the bytes used up."""
    differences = int(np.bitwise_or.reduce((words[1:] ^ words[:-1]) * ~first[1:]))
    shared = (64 - differences.bit_length()) // 8
    if shared == 8:
        return None, first, 8
    starts = np.flatnonzero(first)
    sizes = np.diff(starts, append=len(words))
    group_bits, place_bits = (len(starts) - 1).bit_length(), int(sizes.max() - 1).bit_length()
    width = min((64 - group_bits - place_bits) // 8, 8 - shared)
    # A group's own offset, taken off here and put back below, leaves each row's place within the group.
    origins = np.repeat(starts, sizes)
    words <<= 8 * shared
    words >>= 64 - 8 * width
    words <<= place_bits
    words |= (np.arange(len(words)) - origins).view(np.uint64)
    if group_bits:
        words |= np.repeat(np.arange(len(starts), dtype=np.uint64) << 64 - group_bits, sizes)
    words.sort()
    origins += (words & (1 << place_bits) - 1).view(np.int64)
    words >>= place_bits
    return origins, np.append(True, words[1:] != words[:-1]), shared + width
