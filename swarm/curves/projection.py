"""Compiled sums over a curve's points: costs, slopes, and the best linear parameters.

Readings and weights have a row for each problem. A missing reading has no weight.
"""

import math

import numpy as np

from swarm.arrays import Floats, Ints
from swarm.compiling import kernel
from swarm.solvers.box import box_minimum

LOSSES = ("linear", "soft_l1", "huber", "cauchy")
_REWEIGHTINGS = 8  # Rounds of iteratively reweighted least squares, under a robust loss.
# The share of a column's squared length that the earlier columns leave. Under the first, the normal
# equations keep too few digits. Under the second, what is left is rounding error.
_NEARLY_DEPENDENT = 1e-9
_DEPENDENT = 1e-24
# Sums may be reordered, which lets them vectorise, but NaN and infinity keep their meaning.
_kernel = kernel(error_model="numpy", fastmath={"reassoc", "contract"})


@_kernel
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for point in range(len(first)):
        total += first[point] * second[point]
    return total


@_kernel
def weigh(fitted: Floats, y: Floats, weight: Floats, loss: int, scale: float, out: Floats) -> float:
    """The cost, with SciPy's losses. `out` gets each point's weight under the loss."""
    cost = 0.0
    if not loss:
        for point in range(len(y)):
            out[point] = weight[point]
            cost += weight[point] * (fitted[point] - y[point]) ** 2 if weight[point] else 0.0
        return cost
    for point in range(len(y)):
        z = weight[point] * ((fitted[point] - y[point]) / scale) ** 2 if weight[point] else 0.0
        if loss == 1:
            rho, pull = 2 * z / (math.sqrt(1 + z) + 1), 1 / math.sqrt(1 + z)
        elif loss == 2:
            rho, pull = (z, 1.0) if z <= 1 else (2 * math.sqrt(z) - 1, 1 / math.sqrt(z))
        else:
            rho, pull = math.log1p(z), 1 / (1 + z)
        cost += rho * scale**2
        out[point] = weight[point] * pull
    return cost


@_kernel
def _gram(columns: Floats, weight: Floats, weighted: Floats, out: Floats) -> None:
    for i in range(len(columns)):
        for point in range(len(weight)):
            weighted[point] = columns[i, point] * weight[point]
        for j in range(i + 1):
            out[i, j] = out[j, i] = _dot(weighted, columns[j])


@_kernel
def _is_nearly_singular(gram: Floats, work: Floats) -> bool:
    """Whether Gaussian elimination meets a tiny pivot. Row 0 is the residuals', and is left out."""
    for i in range(1, len(gram)):
        for j in range(1, i + 1):
            work[i, j] = gram[i, j]
            for k in range(1, j):
                work[i, j] -= work[i, k] * work[j, k] / work[k, k]
        if work[i, i] < _NEARLY_DEPENDENT * gram[i, i]:
            return True
    return False


@_kernel
def _orthogonal_step(columns: Floats, weight: Floats, gram: Floats, basis: Floats) -> Floats:
    """The unbounded least-squares step, by modified Gram-Schmidt, which keeps twice the digits.

    Row 0 of `columns` holds the residuals. `basis` gets the other rows, made orthogonal.
    """
    size = len(columns)
    shares, step, weighted = np.empty((size, size)), np.empty(size - 1), np.empty(len(weight))
    for i in range(size):
        for point in range(len(weight)):
            basis[i, point] = columns[i, point]
    for i in range(1, size):
        for point in range(len(weight)):
            weighted[point] = basis[i, point] * weight[point]
        squared_length = _dot(weighted, basis[i])
        is_independent = squared_length > _DEPENDENT * gram[i, i]
        if not is_independent:
            for point in range(len(weight)):
                basis[i, point] = 0.0
        for later in range(i + 1, size + 1):
            j = later % size
            shares[i, j] = _dot(weighted, basis[j]) / squared_length if is_independent else 0.0
            for point in range(len(weight)):
                basis[j, point] -= shares[i, j] * basis[i, point]
    for i in range(size - 1, 0, -1):
        step[i - 1] = -shares[i, 0]
        for j in range(i + 1, size):
            step[i - 1] -= shares[i, j] * step[j - 1]
    return step


@_kernel
def project(
    probed: Floats, nearest: Floats, reach: Floats, low: Floats, high: Floats,
    y: Floats, weight: Floats, loss: int, scale: Floats, problem: Ints,
) -> tuple[Floats, Floats]:  # fmt: skip
    """The cost of each row and its best linear parameters.

    A row of `probed` holds the model with the linear parameters at `nearest`, and then with each
    moved by its `reach`. It is overwritten with the fitted values, and then a basis.
    """
    rows, size, length = len(probed), len(nearest), probed.shape[2]
    cost, linear = np.empty(rows), np.empty((rows, size))
    pull, scratch, gram = np.empty(length), np.empty(length), np.empty((size + 1, size + 1))
    work, basis = np.empty((size + 1, size + 1)), np.empty((size + 1, length))
    down, up, gradient = np.empty(size), np.empty(size), np.empty(size)
    curvature = np.empty((size, size))
    for row in range(rows):
        own, columns, is_orthogonal = problem[row], probed[row], False
        fitted, readings = columns[0], y[own]
        for i in range(size):
            for point in range(length):
                columns[i + 1, point] = (columns[i + 1, point] - fitted[point]) / reach[i]
            linear[row, i] = nearest[i]
        for point in range(length):
            pull[point] = weight[own, point]
        for _ in range(0 if not size else _REWEIGHTINGS if loss else 1):
            for point in range(length):
                fitted[point] -= readings[point]
            _gram(columns, pull, scratch, gram)
            for i in range(size):
                down[i], up[i] = low[i] - linear[row, i], high[i] - linear[row, i]
                gradient[i] = gram[0, i + 1]
                for j in range(size):
                    curvature[i, j] = gram[i + 1, j + 1]
            is_orthogonal = _is_nearly_singular(gram, work)
            if is_orthogonal:
                step = _orthogonal_step(columns, pull, gram, basis)
                for i in range(size):
                    is_orthogonal &= down[i] < step[i] < up[i]
            if not is_orthogonal:
                step = box_minimum(curvature, gradient, down, up)
            for i in range(size):
                moved = min(max(linear[row, i] + step[i], low[i]), high[i])
                at_low, at_high = step[i] <= down[i], step[i] >= up[i]
                linear[row, i] = low[i] if at_low else high[i] if at_high else moved
                for point in range(length):
                    fitted[point] += step[i] * columns[i + 1, point]
            for point in range(length):
                fitted[point] += readings[point]
            if loss:
                weigh(fitted, readings, weight[own], loss, scale[own], pull)
        for i in range(size if is_orthogonal else 0):
            for point in range(length):
                columns[i + 1, point] = basis[i + 1, point]
        total = weigh(fitted, readings, weight[own], loss, scale[own], pull)
        cost[row] = total if math.isfinite(total) else math.inf
    return cost, linear


@_kernel
def reduced_slopes(
    projected: Floats, linear: Floats, low: Floats, high: Floats,
    ahead: Floats, behind: Floats, steps: Floats,
    y: Floats, weight: Floats, loss: int, scale: Floats, problem: Ints,
) -> tuple[Floats, Floats]:  # fmt: skip
    """J'r and J'J of the searched parameters, less what the free linear ones can make up for
    (Kaufman's form of variable projection). J is (ahead - behind) / steps."""
    rows, size, length = ahead.shape
    first = projected.shape[1]
    gradient, curvature = np.empty((rows, size)), np.empty((rows, size, size))
    columns, gram = np.empty((first + size, length)), np.empty((first + size, first + size))
    pull, scratch, sizes = np.empty(length), np.empty(length), np.empty(first)
    for row in range(rows):
        own = problem[row]
        weigh(projected[row, 0], y[own], weight[own], loss, scale[own], pull)
        for i in range(first):
            for point in range(length):
                columns[i, point] = projected[row, i, point] - (0.0 if i else y[own, point])
        for i in range(size):
            rate = 1 / steps[row, i] if steps[row, i] else 0.0
            base = behind[row, i % behind.shape[1]]
            for point in range(length):
                columns[first + i, point] = (ahead[row, i, point] - base[point]) * rate
        _gram(columns, pull, scratch, gram)
        for k in range(first):
            sizes[k] = gram[k, k]
        # Eliminating each free linear parameter leaves the Schur complement of the Gram matrix.
        for k in range(1, first):
            if low[k - 1] < linear[row, k - 1] < high[k - 1] and gram[k, k] > 1e-14 * sizes[k]:
                for i in range(k + 1, first + size):
                    share = gram[i, k] / gram[k, k]
                    gram[i, 0] -= share * gram[k, 0]
                    for j in range(k + 1, first + size):
                        gram[i, j] -= share * gram[k, j]
        for i in range(size):
            gradient[row, i] = gram[first + i, 0]
            for j in range(size):
                curvature[row, i, j] = gram[first + i, first + j]
    return gradient, curvature
