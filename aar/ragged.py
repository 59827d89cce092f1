"""Index arithmetic for runs of different lengths laid end to end in one array."""

import numpy as np

from aar.kernel import kernel


def starts_of(lengths: np.ndarray) -> np.ndarray:
    """(n + 1,) where each of n runs starts when they are laid end to end, then the total."""
    return np.append(0, np.cumsum(lengths)).astype(np.int64)


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`arange(start, start + length)` for each pair, joined."""
    offsets = starts_of(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])


@kernel
def sum_by(groups: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    """(count, columns) the sum of the rows in each group, in double precision."""
    sums = np.zeros((count, rows.shape[1]))
    for index in range(len(groups)):
        for column in range(rows.shape[1]):
            sums[groups[index], column] += rows[index, column]
    return sums
