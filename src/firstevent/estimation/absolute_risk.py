"""Absolute risks from cause-specific hazards, by the product limit, without visiting every step for every person.

With e_k a person's relative hazards and a_k(u) the baseline's steps, the recurrence is

    F_k(u) = F_k(u − 1) + S(u − 1)·e_k·a_k(u),      S(u) = 1 − Σ_k F_k(u).

Over a block of steps that starts with the chance S of being event-free, F_k so rises by S·e_k·P_k(e), where

    P_k(e) = Σ_u a_k(u)·Q_u(e),      Q_{u+1}(e) = Q_u(e)·(1 − Σ_j e_j·a_j(u)),      Q = 1 at the block's start.

P_k is a polynomial whose coefficients are common to everyone. Cut off so that the rise has degree d, it errs by less
than S·H^(d+1)/(d+1)!, with H the person's hazard over the block. Blocks come in several sizes, and each person takes
the largest in which H is small enough, or a single exact step. That choice depends on nothing but the person, and the
number of blocks taken grows only with the logarithm of the number of steps.

With few causes a person's errors add up to about 10⁻⁸ at most. With more, the first term left out is put back as if
the hazards were even over the block, which removes most of the error, and H may grow as S^(−1/4). The errors then add
up to about 10⁻⁶ at most, and as a rule to less than 10⁻⁷.
"""

import math
from itertools import combinations_with_replacement

import numpy as np

from firstevent.core.arrays import row_blocks
from firstevent.core.jit import kernel, summing_kernel
from firstevent.core.threads import FEWEST_ROWS, side_by_side
from firstevent.core.types import Floats, Ints

FEW_CAUSES = 7
_VECTOR = 16  # polynomials are padded with zeros to whole vector steps
_LEVEL_BITS = 2  # each size of block is 4 times the last


def product_limit_risks(
    jumps: Floats, log_relative: Floats, stops: Ints, spans: tuple[Ints, Ints] | None = None
) -> Floats:
    """Return the risks, of shape (n, K, T), after the first `stops` steps of the baseline.

    Where a person's hazards at one step exceed 1 in all, that step shares out whatever chance is left.

    Parameters
    ----------
    jumps : array of shape (n_steps, K), the steps of the baseline cumulative hazards
    log_relative : array of shape (n, K), the log hazards relative to the baseline
    stops : ascending counts of steps
    spans : for each person, the number of steps that they are known to have survived, and that at which to stop
    """
    (n_steps, n_causes), n = jumps.shape, len(log_relative)
    degree, largest, smallest = _plan(n_causes)
    lower = _lower_monomials(n_causes, degree - 1)
    bits = np.arange(smallest, max(n_steps.bit_length(), smallest + 1), _LEVEL_BITS)
    first_block = np.concatenate([[0], np.cumsum((n_steps >> bits) + 1)])
    width = -(-lower.shape[1] // _VECTOR) * _VECTOR
    blocks = np.zeros((first_block[-1], n_causes, width))
    partial = np.zeros((len(bits), len(stops), n_causes, width))
    jumps = np.ascontiguousarray(jumps, dtype=np.float64)
    for level, size in enumerate(1 << bits):
        _expand(jumps, size, lower, stops, blocks[first_block[level] :], partial[level])
    relative = np.exp(np.minimum(log_relative, 100.0), order="C")  # its fifth power must be finite
    begin, end = spans or (np.zeros(n, np.intp), np.full(n, np.iinfo(np.intp).max))
    risks = np.empty((n, n_causes, len(stops)))
    totals = np.ascontiguousarray(blocks[:, :, 0])
    acts = jumps > 0
    only = np.where(acts.sum(axis=1) == 1, acts.argmax(axis=1), -1).astype(np.int8)
    layout = lower, bits, first_block, totals, blocks, partial

    def walk(rows: slice) -> None:
        _walk(jumps, only, relative[rows], stops, begin[rows], end[rows], *layout, degree, largest, risks[rows])

    side_by_side(walk, row_blocks(n, FEWEST_ROWS), min(n, FEWEST_ROWS))
    return risks


def _plan(n_causes: int) -> tuple[int, float, int]:
    """The degree of the polynomials, the largest H for a block, and the base-2 logarithm of the shortest block.

    The coefficients number about K^degree, so more causes get a lower degree, and a block has to be longer to cost
    less than its steps.
    """
    degree = 5 if n_causes <= 3 else 4 if n_causes <= FEW_CAUSES else 3 if n_causes <= 16 else 2
    n_coefficients = n_causes * math.comb(n_causes + degree - 1, n_causes)
    error, steps = 1e-8 if n_causes <= FEW_CAUSES else 3e-7, n_coefficients // (16 if degree in (3, 4) else 4)
    return degree, (error * math.factorial(degree + 1)) ** (1 / degree), max(2, steps.bit_length())


def _lower_monomials(n_causes: int, degree: int) -> Ints:
    """Number the monomials up to `degree`; entry (k, m) is the number of monomial m over e_k, or −1."""
    monomials = [m for d in range(degree + 1) for m in combinations_with_replacement(range(n_causes), d)]
    number = {monomial: m for m, monomial in enumerate(monomials)}
    lower = np.full((n_causes, len(monomials)), -1)
    for m, monomial in enumerate(monomials):
        for i, k in enumerate(monomial):
            lower[k, m] = number[monomial[:i] + monomial[i + 1 :]]
    return lower


@kernel
def _expand(jumps: Floats, size: int, lower: Ints, stops: Ints, blocks: Floats, partial: Floats) -> None:
    """Fill in the polynomials of the blocks of one size, and of their parts up to each stop.

    Of the block in which the last stop lies, only the total baseline hazards, which come first, are completed.
    """
    n_causes, n_monomials = lower.shape
    survival, before = np.zeros((2, n_monomials + 1))  # Q; a last entry of 0 stands for monomials that do not exist
    t = 0
    for u in range(len(jumps)):
        b = u // size
        if u == b * size:
            if u >= stops[-1]:
                return
            survival[:] = 0.0
            survival[0] = 1.0
        for k in range(n_causes):
            jump = jumps[u, k]
            if jump > 0:
                for m in range(n_monomials if u < stops[-1] else 1):
                    blocks[b, k, m] += jump * survival[m]
        if u >= stops[-1]:
            continue
        for m in range(n_monomials):
            before[m] = survival[m]
        for k in range(n_causes):
            if jumps[u, k] > 0:
                for m in range(1, n_monomials):
                    survival[m] -= jumps[u, k] * before[lower[k, m]]
        while t < len(stops) and stops[t] <= u + 1:
            for k in range(n_causes):
                for m in range(n_monomials):
                    partial[t, k, m] = blocks[b, k, m]
            t += 1


@kernel
def _walk(
    jumps: Floats,
    only: Ints,
    relative: Floats,
    stops: Ints,
    begin: Ints,
    end: Ints,
    lower: Ints,
    bits: Ints,
    first_block: Ints,
    totals: Floats,
    blocks: Floats,
    partial: Floats,
    degree: int,
    largest: float,
    risks: Floats,
) -> None:
    """Fill in `risks`. After u steps, `risk` is a person's F and `left` is S; `powers` holds the monomials of e.

    `only` is the one cause that has a hazard at each step, or −1 if there are several.
    """
    next_term = 0.0 if lower.shape[0] <= FEW_CAUSES else (-1.0) ** degree / math.gamma(degree + 2)
    n_causes, n_monomials = lower.shape
    powers, risk = np.ones(blocks.shape[2]), np.zeros(n_causes)
    factor = np.zeros(n_monomials, np.int64)  # a cause that each monomial holds
    for m in range(1, n_monomials):
        while lower[factor[m], m] < 0:
            factor[m] += 1
    for i in range(len(relative)):
        for k in range(n_causes):
            risk[k] = 0.0
        for m in range(1, n_monomials):
            powers[m] = powers[lower[factor[m], m]] * relative[i, factor[m]]
        u, t, b, level, left = begin[i], 0, 0, -1, 1.0
        while t < len(stops):
            if min(stops[t], end[i]) <= u or left < 1e-10:
                for k in range(n_causes):
                    risks[i, k, t] = risk[k]
                t += 1
                continue
            within, limit = 0.0, largest / np.sqrt(np.sqrt(left)) if next_term else largest
            while level + 1 < len(bits) and u & ((1 << bits[level + 1]) - 1) == 0:
                level += 1  # the largest block that starts here
            while level >= 0:
                b, within = first_block[level] + (u >> bits[level]), 0.0
                for k in range(n_causes):  # the floor keeps out blocks whose coefficients may have overflowed
                    within += max(relative[i, k], 1e-40) * totals[b, k]
                if within <= limit and u + (1 << bits[level]) <= end[i]:
                    break
                level -= 1
            if level < 0:  # exact steps, up to where a block might start
                stop = min(stops[t], end[i], (u | ((1 << bits[0]) - 1)) + 1)
                while u < stop:
                    if only[u] >= 0:
                        hazard = min(relative[i, only[u]] * jumps[u, only[u]], 1.0)
                        risk[only[u]] += left * hazard
                    else:
                        hazard = 0.0
                        for k in range(n_causes):
                            hazard += relative[i, k] * jumps[u, k]
                        for k in range(n_causes):
                            risk[k] += left * (relative[i, k] * jumps[u, k] / max(hazard, 1.0))
                    left, u = left * max(1 - hazard, 0.0), u + 1
            else:
                u += 1 << bits[level]
                while t < len(stops) and stops[t] < u:
                    for k in range(n_causes):
                        risks[i, k, t] = risk[k] + left * relative[i, k] * _polynomial(partial[level], t, k, powers)
                    t += 1
                remainder = next_term * within**degree if next_term else 0.0
                for k in range(n_causes):
                    risk[k] += left * relative[i, k] * (_polynomial(blocks, b, k, powers) + remainder * totals[b, k])
            left = 1.0
            for k in range(n_causes):
                left -= risk[k]
        for k in range(n_causes):
            for t in range(1, len(stops)):  # rounding error must not make a curve fall
                risks[i, k, t] = max(risks[i, k, t], risks[i, k, t - 1])


@summing_kernel
def _polynomial(blocks: Floats, b: int, k: int, powers: Floats) -> float:
    """P_k of block `b`."""
    total = 0.0
    for m in range(len(powers)):
        total += blocks[b, k, m] * powers[m]
    return total
