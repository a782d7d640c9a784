"""The standardised covariates of a partial likelihood."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
lazy from scipy import sparse

from firstevent.core.arrays import row_blocks
from firstevent.core.errors import InputError
from firstevent.core.jit import summing_kernel
from firstevent.core.timeline import Timeline
from firstevent.core.types import Bools, Floats, Ints

WIDE = 200
"""With more columns than this, products of every pair of them cost more than all else."""

_BLOCK = 4096  # rows at a time, so that temporaries stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Design:
    """Covariates in time order, standardised by their weighted mean and standard deviation.

    Attributes
    ----------
    stored : `z`; or, if it is wide and the covariates are mostly 0, a sparse matrix of them, scaled but not centred
    offset : what each row adds to its linear predictor with no coefficient, if anything
    """

    stored: Any
    centre: Floats
    scale: Floats
    names: Sequence[str]
    offset: Floats | None = None

    @classmethod
    def of(
        cls,
        timeline: Timeline,
        X: Floats,
        names: Sequence[str],
        order: Ints | None = None,
        offset: Floats | None = None,
    ) -> Design:
        """Standardise the finite (n, p) matrix `X`. It and `offset` are in time order, or put there by `order`."""
        weight = timeline.weight
        if offset is not None:
            offset = offset if order is None else offset.take(order)
            offset = np.where(weight > 0, offset, offset[weight > 0].min())
        if X.shape[1] > WIDE and np.count_nonzero(nonzero := X != 0) < X.size / 10:
            return cls(*_sparse_standardised(X, np.nonzero(nonzero), weight, names, order), names, offset)
        z = _transposed(X, order)
        centre, variance = _centre(z, weight)
        scale, varies = _scales(variance, centre, names)
        z *= (varies / scale)[:, None]
        z[:, weight == 0] = 0.0  # however extreme, these rows must not overflow
        return cls(z, centre, scale, names, offset)

    @property
    def wide(self) -> bool:
        """Whether there are more than `WIDE` columns."""
        return len(self.scale) > WIDE

    @property
    def sparse(self) -> bool:
        """Whether `stored` is a sparse matrix."""
        return not isinstance(self.stored, np.ndarray)

    @cached_property
    def z(self) -> Floats:
        """The standardised covariates, of shape (p, n); a constant column is all 0."""
        return self.stored.toarray() - (self.centre / self.scale)[:, None] if self.sparse else self.stored

    @cached_property
    def row_products(self) -> Floats:
        """``z.T @ z``, of shape (n, n)."""
        return self.z.T @ self.z

    @cached_property
    def single(self) -> Floats:
        """`z` in single precision."""
        return self.z.astype(np.float32)

    def columns(self) -> Iterator[Floats]:
        """Each covariate of `z` in turn."""
        if not self.sparse:
            yield from self.stored
            return
        for j, mean in enumerate(self.centre / self.scale):
            column, own = np.full(self.stored.shape[1], -mean), slice(*self.stored.indptr[j : j + 2])
            column[self.stored.indices[own]] += self.stored.data[own]
            yield column

    def combine(self, beta: Floats) -> Floats:
        """``beta @ z``."""
        return beta @ self.stored - beta @ (self.centre / self.scale) if self.sparse else np.dot(beta, self.stored)

    def project(self, values: Floats) -> Floats:
        """``z @ values``."""
        return self.stored @ values - self.centre / self.scale * values.sum() if self.sparse else self.stored @ values


def gram(z: Floats, weight: Floats) -> Floats:
    """``(z * weight) @ z.T``."""
    total = np.zeros((len(z), len(z)))
    if len(z) <= 32:  # BLAS spends most of its time on so few columns in copying them
        return _narrow_gram(np.ascontiguousarray(z), weight, total)
    halves = weight.min(initial=0) >= 0  # a matrix times its own transpose takes half the work
    for rows in row_blocks(len(weight), _BLOCK):
        block, own = z[:, rows], weight[rows]
        weighted = block * (np.sqrt(own) if halves else own)
        total += weighted @ (weighted if halves else block).T
    return total


@summing_kernel
def _narrow_gram(z: Floats, weight: Floats, total: Floats) -> Floats:
    """Sum the lower triangle in squares of two columns by two, so that each value that is read serves twice."""
    for start in range(0, len(weight), 512):
        w = weight[start : start + 512]
        for j in range(len(z) - 1, -1, -2):
            for k in range(j, -1, -2):
                a, b = z[j, start : start + 512], z[max(j - 1, 0), start : start + 512]
                c, d = z[k, start : start + 512], z[max(k - 1, 0), start : start + 512]
                ac = ad = bc = bd = 0.0
                for i in range(len(w)):
                    ac += w[i] * a[i] * c[i]
                    ad += w[i] * a[i] * d[i]
                    bc += w[i] * b[i] * c[i]
                    bd += w[i] * b[i] * d[i]
                total[j, k] += ac
                if j > 0:
                    total[j - 1, k] += bc
                if k > 0:
                    total[j, k - 1] += ad
                    total[j - 1, k - 1] += bd
    for j in range(len(z)):
        total[:j, j] = total[j, :j]
    return total


def _transposed(X: Floats, order: Ints | None) -> Floats:
    z = np.empty((X.shape[1], len(X if order is None else order)))
    if order is None:
        z[:] = X.T
    elif X.flags.c_contiguous:
        rows = max(8 * _BLOCK // max(len(z), 8), 16)
        for i in range(0, len(order), rows):
            z[:, i : i + rows] = X.take(order[i : i + rows], axis=0).T
    else:
        for j in range(len(z)):
            z[j] = X[:, j].take(order)
    return z


def _sparse_standardised(
    X: Floats, nonzero: tuple[Ints, ...], weight: Floats, names: Sequence[str], order: Ints | None
) -> tuple[Any, Floats, Floats]:
    matrix = sparse.csr_array((X[nonzero], nonzero), shape=X.shape)
    matrix = (matrix if order is None else matrix[order]).T.tocsr()
    n, p = len(weight), X.shape[1]
    column, own_weight = np.arange(p).repeat(np.diff(matrix.indptr)), weight[matrix.indices]
    matrix.data *= own_weight > 0
    centre = matrix @ weight / n
    zeros = np.bincount(column, own_weight > 0, p) < np.count_nonzero(weight)
    with np.errstate(over="ignore", invalid="ignore"):
        squares = np.bincount(column, own_weight * (matrix.data - centre[column]) ** 2, p)
        squares += zeros * (weight.sum() - np.bincount(column, own_weight, p)) * centre**2
    scale, varies = _scales(squares / n, centre, names)
    matrix.data *= (varies / scale)[column]
    return matrix, centre * varies, scale


@summing_kernel
def _centre(z: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """Subtract each covariate's weighted mean in place, and return the means and variances."""
    centre, variance = np.empty(len(z)), np.empty(len(z))
    for j in range(len(z)):
        column, mean, squares = z[j], 0.0, 0.0
        for i in range(len(weight)):
            mean += weight[i] * column[i]
        mean /= len(weight)
        for i in range(len(weight)):
            column[i] -= mean
            squares += weight[i] * column[i] * column[i]
        centre[j], variance[j] = mean, squares / len(weight)
    return centre, variance


def _scales(variance: Floats, centre: Floats, names: Sequence[str]) -> tuple[Floats, Bools]:
    """The standard deviations, or 1 for a constant column; and whether each column varies."""
    if not (finite := np.isfinite(variance)).all():
        name = names[int(finite.argmin())]
        raise InputError(f"column {name!r} of X needs values whose squares are finite; rescale it")
    varies = np.sqrt(variance) > 1e-11 * np.abs(centre)
    return np.where(varies, np.sqrt(variance), 1.0), varies
