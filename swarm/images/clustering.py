"""Fuzzy c-means (Bezdek), compiled with numba.

Below `fuzzy_cmeans`, points have a row for each axis, so that the inner loops vectorise.
"""

import math
import warnings
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from swarm.arrays import Array, Floats, Ints
from swarm.compiling import kernel
from swarm.errors import InputError, require

# With fewer points, or more axes than RGBA has, a histogram of colours saves no time.
_FEWEST_TO_MERGE = 5000
_MOST_MERGED_AXES = 4
_MOST_BINS = 2**22  # Their index takes 16 MB.
# Two centres coincide if no point's membership of them differs by this much.
_SAME_MEMBERSHIP = 1e-3
_NEAR = 1e-290  # Added to squared distances, so that a point on a centre belongs to it.
_kernel = kernel(fastmath=True, error_model="numpy", nogil=True)


class WeightedPoints(NamedTuple):
    """Points, with a column for each, and how many samples each stands for."""

    points: Floats
    weights: Floats


@dataclass(frozen=True, eq=False)
class Clusters:
    """The outcome of `fuzzy_cmeans`.

    Attributes:
        centers: A row for each cluster, in order of the first coordinate.
        labels: For each point, the cluster of which it has the largest membership.
        iterations: How many the fit took.
        m: The fuzziness that it used.
    """

    centers: Floats
    labels: Array
    iterations: int
    m: float
    _points: Array = field(repr=False)

    @cached_property
    def memberships(self) -> Floats:
        """Each point's degree of belonging to each cluster, as a row that sums to one."""
        return memberships(np.ascontiguousarray(self._points.T, float), self.centers, self.m).T


def fuzzy_cmeans(
    points: Any,
    clusters: int = 2,
    m: float = 2.0,
    weights: Any = None,
    seed: int = 0,
    *,
    tolerance: float = 1e-6,
    iterations: int = 300,
    merge: bool = True,
) -> Clusters:
    """Cluster points by fuzzy c-means, which minimises Σ weight * membership**m * distance².

    >>> import swarm
    >>> found = swarm.fuzzy_cmeans([[0], [1], [10], [11]], weights=[1, 3, 1, 1])
    >>> found.centers.round(2).tolist(), found.labels.tolist()
    ([[0.75], [10.5]], [0, 0, 1, 1])

    Args:
        points: A row for each sample.
        clusters: The number of clusters.
        m: The fuzziness, above 1.
        weights: How many samples each row stands for.
        seed: The seed that picks the first centres.
        tolerance: End when no centre moves by this share of the distance between centres.
        iterations: The largest number of iterations.
        merge: Cluster thousands of 8-bit pixels as their distinct colours, with weights. Only
            colours that span over four million values are binned more coarsely.

    Returns:
        The centres, and each point's label and memberships.

    Raises:
        InputError: The points or weights are not finite numbers, or an argument is out of range.

    Warns:
        RuntimeWarning: Centres coincide, as they do when `m` is too large for many columns.
    """
    try:
        points = np.asarray(points)
        points = np.ascontiguousarray(points, np.uint8 if points.dtype == np.uint8 else float)
        weights = np.empty(0) if weights is None else np.ascontiguousarray(weights, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"points and weights must be arrays of numbers ({error})") from None
    points = points[:, None] if points.ndim == 1 else points
    require(points.ndim == 2 and points.size, "points need a row for each sample")
    require(isinstance(clusters, int | np.integer), "clusters must be a whole number")
    require(1 <= clusters <= len(points), f"{len(points)} points cannot form {clusters} clusters")
    require(m > 1, "m must be above 1")
    require(
        not weights.size
        or (weights.shape == (len(points),) and weights.min() >= 0 and 0 < weights.sum() < np.inf),
        "weights need one number from zero up for each point, and not all zero",
    )
    weighted = None
    if merge and len(points) >= _FEWEST_TO_MERGE and points.shape[1] <= _MOST_MERGED_AXES:
        pixels, is_whole = (points, True) if points.dtype == np.uint8 else _as_bytes(points)
        if is_whole:
            points, weighted = pixels, histogram(pixels.T, weights)
    if weighted is None:
        require(np.isfinite(points).all(), "points hold a value that is missing or infinite")
        columns = np.ascontiguousarray(points.T, float)
        weighted = WeightedPoints(columns, weights if weights.size else np.ones(len(points)))
    centres, done = fit_centres(weighted, int(clusters), m, seed, tolerance, iterations)
    if clusters > 2:  # From the mean, two centres may end in one cluster and none in another.
        spread_out = fit_centres(
            weighted, int(clusters), m, seed, tolerance, iterations, apart=True
        )
        gain = _objective(weighted, centres, m) / (_objective(weighted, spread_out[0], m) + _NEAR)
        centres, done = spread_out if gain > 1 + tolerance else (centres, done)
    _warn_if_collapsed(weighted, centres, m)
    return Clusters(centres, _nearest(points, centres), done, float(m), points)


def _warn_if_collapsed(weighted: WeightedPoints, centres: Floats, m: float) -> None:
    """In many dimensions, the optimum of too fuzzy a clustering has centres that coincide."""
    shares = memberships(weighted.points, centres, m)
    repeated = 0
    for k in range(1, len(centres)):
        nearest = np.linalg.norm(centres[:k] - centres[k], axis=1).argmin()
        repeated += np.abs(shares[k] - shares[nearest]).max() < _SAME_MEMBERSHIP
    if repeated:
        warnings.warn(
            f"only {len(centres) - repeated} of the {len(centres)} centres are distinct at m={m:g}:"
            " lower m towards 1, or ask for fewer clusters",
            RuntimeWarning,
            stacklevel=3,
        )


def fit_centres(
    weighted: WeightedPoints,
    clusters: int,
    m: float,
    seed: int,
    tolerance: float,
    iterations: int = 300,
    *,
    apart: bool = False,
) -> tuple[Floats, int]:
    """Run fuzzy c-means once, and return the sorted centres and the count of iterations.

    It starts from almost the mean, as random memberships would, or with `apart` from k-means++.
    """
    shares = weighted.weights / weighted.weights.sum()
    mean = weighted.points @ shares
    centred = weighted.points - mean[:, None]
    spread = np.sqrt((centred * centred) @ shares)
    unit = float(spread.max()) or 1.0
    centres = 0.01 * spread / unit * _jitter(seed, clusters, len(mean))
    if apart:
        from sklearn.cluster import kmeans_plusplus

        rows = np.resize(centred.T / unit, (max(len(shares), clusters), len(mean)))
        centres, _ = kmeans_plusplus(
            rows, clusters, sample_weight=np.resize(shares, len(rows)), random_state=seed
        )
    done = _iterate(centred / unit, shares, centres, float(m), tolerance, iterations)
    return mean + unit * centres[np.lexsort(centres.T[::-1])], done


@lru_cache(maxsize=16)  # Seeding a generator takes as long as clustering a small histogram.
def _jitter(seed: int, clusters: int, axes: int) -> Floats:
    return np.random.default_rng(seed).normal(size=(clusters, axes))


def _objective(weighted: WeightedPoints, centres: Floats, m: float) -> float:
    squares = np.array(
        [((weighted.points - centre[:, None]) ** 2).sum(axis=0) for centre in centres]
    )
    return float(
        (memberships(weighted.points, centres, m) ** m * squares).sum(axis=0) @ weighted.weights
    )


def histogram(
    pixels: Array, weights: Floats | None = None, bins: int = _MOST_BINS
) -> WeightedPoints:
    """Merge 8-bit points into one for each colour, coarsened to at most `bins` colours."""
    pixels = np.ascontiguousarray(pixels)
    low = pixels.min(axis=1)
    spans, shift = (pixels.max(axis=1) - low).tolist(), 0
    while math.prod(sides := [(span >> shift) + 1 for span in spans]) > bins:
        shift += 1
    keys = np.zeros(pixels.shape[1], np.uint32)
    for side, steps in zip(sides, (pixels - low[:, None]) >> shift, strict=True):
        keys *= side
        keys += steps
    sums = _sums_by_key(pixels, np.empty(0) if weights is None else weights, keys, math.prod(sides))
    sums = np.ascontiguousarray(sums.T)
    return WeightedPoints(sums[:-1] / sums[-1], sums[-1])


@kernel(nogil=True)
def _as_bytes(points: Floats) -> tuple[Array, bool]:
    """Convert to 8 bits, and tell whether that lost nothing."""
    values, pixels, strays = points.ravel(), np.empty(points.size, np.uint8), 0
    for place in range(len(values)):
        pixels[place] = np.int32(values[place] if 0 <= values[place] <= 255 else 0.0)
        strays += pixels[place] != values[place]
    return pixels.reshape(points.shape), strays == 0


@_kernel
def _sums_by_key(pixels: Array, weights: Floats, keys: Array, key_count: int) -> Floats:
    """A row for each key that has weight: the weighted sum along each axis, and then the weight."""
    axes, count = pixels.shape
    slots = np.zeros(key_count, np.int32)
    sums, used = np.zeros((min(count, key_count), axes + 1)), 0
    for i in range(count):
        weight = weights[i] if len(weights) else 1.0
        if weight == 0:
            continue
        if not slots[keys[i]]:
            used += 1
            slots[keys[i]] = used
        slot = np.uint32(slots[keys[i]] - 1)
        for axis in range(axes):
            sums[slot, axis] += weight * pixels[axis, i]
        sums[slot, axes] += weight
    return sums[:used]


@_kernel
def _closeness(points: Floats, centres: Floats, m: float, each: Floats, total: Floats) -> None:
    """Write distance**(-2 / (m - 1)) for each centre and point, and its sum over the centres."""
    total[:] = 0
    for k in range(len(centres)):
        row = each[k]
        row[:] = _NEAR
        for axis in range(len(points)):
            values, centre = points[axis], centres[k, axis]
            for i in range(len(row)):
                row[i] += (values[i] - centre) ** 2
    if m == 2:
        for k in range(len(centres)):
            for i in range(len(total)):
                each[k, i] = 1 / each[k, i]
                total[i] += each[k, i]
        return
    for i in range(len(total)):  # Against the nearest centre, or a small m would overflow.
        nearest = each[0, i]
        for k in range(1, len(centres)):
            nearest = min(nearest, each[k, i])
        for k in range(len(centres)):
            each[k, i] = (nearest / each[k, i]) ** (1 / (m - 1))
            total[i] += each[k, i]


def memberships(points: Floats, centres: Floats, m: float) -> Floats:
    """Each point's membership of each cluster, with a row for each centre."""
    each, total = np.empty((len(centres), points.shape[1])), np.empty(points.shape[1])
    _closeness(points, centres, float(m), each, total)
    each /= total
    return each


@_kernel
def costs(points: Floats, weights: Floats, candidates: Floats) -> Floats:
    """The objective at m = 2 for each set of centres, with the best memberships for it."""
    each, total = np.empty((candidates.shape[1], len(weights))), np.empty(len(weights))
    found = np.zeros(len(candidates))
    for place in range(len(candidates)):
        _closeness(points, candidates[place], 2.0, each, total)
        cost = 0.0
        for i in range(len(weights)):
            cost += weights[i] / total[i]
        found[place] = cost
    return found


@_kernel
def _iterate(
    points: Floats, weights: Floats, centres: Floats, m: float, tolerance: float, most: int
) -> int:
    """Alternate memberships and weighted means, moving `centres` in place. Return the count."""
    each, total = np.empty((len(centres), len(weights))), np.empty(len(weights))
    for done in range(1, most + 1):
        _closeness(points, centres, m, each, total)
        moved = gap = 0.0
        for k in range(len(centres)):
            pull, mass = each[k], 0.0
            if m == 2:
                for i in range(len(weights)):
                    pull[i] = weights[i] * (pull[i] / total[i]) ** 2
            else:
                for i in range(len(weights)):
                    pull[i] = weights[i] * (pull[i] / total[i]) ** m
            for i in range(len(weights)):
                mass += pull[i]
            for axis in range(len(points) if mass else 0):
                values, moment = points[axis], 0.0
                for i in range(len(weights)):
                    moment += pull[i] * values[i]
                moved = max(moved, abs(moment / mass - centres[k, axis]))
                centres[k, axis] = moment / mass
                gap = max(gap, abs(centres[k, axis] - centres[0, axis]))
        if moved <= tolerance * gap:
            return done
    return most


@_kernel
def _nearest(points: Array, centres: Floats) -> Ints:
    """Label each point by its nearest centre, in blocks that keep the loops vectorised."""
    labels, block = np.zeros(len(points), np.int64), 512
    columns, least, distance = np.empty((points.shape[1], block)), np.empty(block), np.empty(block)
    for start in range(0, len(points), block):
        rows, own = points[start : start + block], labels[start : start + block]
        for axis in range(points.shape[1]):
            for i in range(len(rows)):
                columns[axis, i] = rows[i, axis]
        for k in range(len(centres)):
            distance[:] = 0
            for axis in range(points.shape[1]):
                for i in range(len(rows)):
                    distance[i] += (columns[axis, i] - centres[k, axis]) ** 2
            for i in range(len(rows)):
                is_nearer = k == 0 or distance[i] < least[i]
                own[i], least[i] = (k, distance[i]) if is_nearer else (own[i], least[i])
    return labels
