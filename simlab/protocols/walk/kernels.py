"""The forward recursion of Armitage, McPherson and Rowe (1969) for the z statistics of a study under H0.

From one look to the next, z' = rho z + sd e, where rho^2 is the ratio of their information,
sd^2 = 1 - rho^2 and e is standard normal. What is carried along is not the density of z, which underflows,
but h(z): the chance that a study with this z was not stopped earlier. It lies between 0 and 1.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simlab.sampling.jit import inline, kernel

Floats = NDArray[np.float64]

NODES, WEIGHTS = np.polynomial.legendre.leggauss(16)
PANEL_WIDTH = 6.0  # in sds of the narrowest feature of the integrand
BAND = 6.2  # sds past which a normal density is left out, where a chance near 1 is wanted
LOWEST_BOUND = -9.0  # every study is above it
# A walk that has fallen this far, in sds of its last sum, comes back to 0 with a chance of 3e-12.
DEPTH_OF_NO_RETURN = 3.5
LOG_NEGLIGIBLE = -30.0
SERIES_FROM = 30.0  # the normal tail is near underflow, and its asymptotic series good to 1e-12
NEWTON_STEPS, NEWTON_TOLERANCE = 100, 1e-6  # in sds; the error after such a step is about its square
ROOT_2, ROOT_2PI = math.sqrt(2), math.sqrt(2 * math.pi)


class Running(NamedTuple):
    """The studies that go on after a look, on rising quadrature nodes."""

    information: float
    z: Floats
    mass: Floats  # the node's weight times h(z) / sqrt(2 pi)


@inline
def _all_studies() -> Running:
    """Before any look."""
    return Running(0.0, np.zeros(1), np.ones(1))


@inline
def _step(earlier: float, later: float) -> tuple[float, float]:
    """(rho, sd) between two amounts of information."""
    return math.sqrt(earlier / later), math.sqrt((later - earlier) / later)


@kernel
def _log_crossing(running: Running, information: float, bound: float) -> tuple[float, float]:
    """The log of the chance of going on to this look and being above the bound there, and its slope.

    The terms are summed times exp(bound^2 / 2), so that none that matters underflows.
    """
    rho, sd = _step(running.information, information)
    tail, density = 0.0, 0.0
    for node in range(running.z.size - 1, -1, -1):
        z, mass = running.z[node], running.mass[node]
        forward, backward = (bound - rho * z) / sd, (z - rho * bound) / sd
        own_density = mass * math.exp(-0.5 * backward * backward) / ROOT_2PI
        if forward < SERIES_FROM:
            own_tail = mass * math.exp(0.5 * (bound - z) * (bound + z)) * math.erfc(forward / ROOT_2) / 2
        else:
            r = 1 / (forward * forward)
            own_tail = own_density / forward * (1 - r * (1 - 3 * r * (1 - 5 * r * (1 - 7 * r))))
        tail += own_tail
        density += own_density
        if backward < 0 and own_tail < 1e-14 * tail:  # the terms only fall from here on
            break
    return math.log(tail) - 0.5 * bound * bound, -density / (sd * tail)


@inline
def _solve_bound(running: Running, information: float, log_due: float, least: float, most: float) -> float:
    """The bound that is crossed with the chance that is due, or `least` if too few studies are left.

    The log of that chance is concave in the bound, so Newton's steps close in on it from above.
    """
    if running.information == 0:
        return max(most, least)
    rho, sd = _step(running.information, information)
    bound = max(min(most, rho * running.z[-1] + sd), least)
    for _ in range(NEWTON_STEPS):
        log_crossing, slope = _log_crossing(running, information, bound)
        if abs(log_crossing - log_due) < 1e-12:  # on a flat stretch, further steps only follow rounding
            return bound
        step = min((log_due - log_crossing) / slope, 4 * sd)
        previous, bound = bound, max(bound + step, least)
        if abs(bound - previous) <= NEWTON_TOLERANCE * sd:
            return bound
    return np.nan


@inline
def _go_on(
    running: Running, information: float, low: float, high: float, width: float, band: float, symmetric: bool
) -> Running:
    """The studies with z from `low` to `high` at this look, on Gauss-Legendre panels that end there."""
    rho, sd = _step(running.information, information)
    panels = int((high - low) / width) + 1
    half_width, size = (high - low) / (2 * panels), panels * NODES.size
    z, mass = np.empty(size), np.empty(size)
    first = stop = 0  # the earlier nodes within the band
    for node in range(size // 2 if symmetric else size):
        panel, place = divmod(node, NODES.size)
        z[node] = low + half_width * (2 * panel + 1 + NODES[place])
        centre = rho * z[node]
        while first < running.z.size and running.z[first] < centre - band * sd:
            first += 1
        while stop < running.z.size and running.z[stop] < centre + band * sd:
            stop += 1
        total, scale = 0.0, -0.5 / (sd * sd)
        for earlier in range(first, stop):
            distance = running.z[earlier] - centre
            total += running.mass[earlier] * math.exp(scale * distance * distance)
        mass[node] = half_width * WEIGHTS[place] * total / (sd * ROOT_2PI)
        if symmetric:
            z[size - 1 - node], mass[size - 1 - node] = -z[node], mass[node]
    return Running(information, z, mass)


@inline
def _reach(upper: Floats, log_due: Floats, is_sought: NDArray[np.bool_]) -> tuple[float, float]:
    """(band, depth): how far the kernel reaches, and how far below the bounds the studies are followed.

    A look that spends a tiny share of what is spent so far needs h where that is as tiny. Where most studies
    stop, the bounds themselves fall below 0, so there is no depth from which a study does not return.
    """
    log_spent, log_rarity = -np.inf, 0.0
    for look in range(log_due.size):
        if is_sought[look]:
            log_spent = np.logaddexp(log_spent, log_due[look])
            log_rarity = max(log_rarity, log_spent - log_due[look])
    band = math.sqrt(BAND * BAND + 2 * log_rarity)
    most_stop = log_spent > math.log(0.5)
    for bound in upper:
        most_stop |= bound < 0
    return band, band if most_stop else DEPTH_OF_NO_RETURN


@kernel
def walk(
    information: Floats,
    lower: Floats,
    upper: Floats,
    log_due: Floats,
    is_sought: NDArray[np.bool_],
    symmetric: bool,
    log_crossings: Floats,
) -> None:
    """Fill in the log of the chance of stopping above `upper`, at each look.

    A study goes on from `lower` to `upper`; if `symmetric`, from `-upper`. On entry, `log_due` is the log of
    the normal tail beyond `upper`. Where `is_sought`, `upper` is lowered until that is the chance of
    stopping above it. Looks that no study reaches are left as they are.
    """
    running, log_stopped = _all_studies(), -np.inf
    band, depth = _reach(upper, log_due, is_sought)
    for look in range(information.size):
        now = information[look]
        least = 0.0 if symmetric else max(lower[look], LOWEST_BOUND)
        if is_sought[look]:
            upper[look] = _solve_bound(running, now, log_due[look], least, upper[look])
        high = max(upper[look], least)
        log_crossings[look] = _log_crossing(running, now, high)[0]
        if look == information.size - 1 or not high > least:
            return
        log_stopped = max(log_stopped, log_crossings[look])
        floor = min(high, 0.0) - min(band, depth * math.sqrt(information[-1] / now))
        if log_stopped < log_due[look + 1] + LOG_NEGLIGIBLE and lower[look] < floor:
            continue  # as good as no look, and its bound may be thousands of sds away
        low = -high if symmetric else max(lower[look], floor)
        narrowest = min(_step(running.information, now)[1], _step(now, information[look + 1])[1])
        running = _go_on(running, now, low, high, PANEL_WIDTH * narrowest, band, symmetric)
