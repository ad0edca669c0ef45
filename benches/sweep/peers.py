"""Two models, written by hand for numpy. Each returns its last histogram of the infected."""

import math

import numpy as np
from numpy.typing import NDArray


def sir(runs: int) -> NDArray[np.intp]:
    """sir.toml, whose rates are constant."""
    random = np.random.default_rng(0)
    susceptible, infected = (np.full(runs, count, np.int16) for count in (190, 10))
    infection, recovery = (np.float32(-math.expm1(-rate * 0.1)) for rate in (3, 1))
    for _ in range(299):
        draws = random.random((2, runs), np.float32)
        active = infected > 0
        infects = active & (susceptible > 0) & (draws[0] < infection)
        susceptible -= infects
        infected -= infects
        infected -= (infected > 0) & (draws[1] < recovery)
        infected += infects
        infected += infects
        histogram = np.bincount(infected[active])
    return histogram


def mass_action(runs: int) -> NDArray[np.intp]:
    """examples/sweep/epidemic.toml. Its second metric is a function of the susceptible."""
    random = np.random.default_rng(0)
    susceptible, infected = (np.full(runs, count, np.int16) for count in (97, 3))
    contact, recovery = np.float32(-0.02 * 0.5 / 100), np.float32(-0.02 * 0.15)
    for _ in range(2000):
        draws = random.random((2, runs), np.float32)
        infects = draws[0] < 1 - np.exp(contact * susceptible * infected)
        infected -= draws[1] < 1 - np.exp(recovery * infected)
        susceptible -= infects
        infected += infects
        histogram, _ = np.bincount(infected), np.bincount(susceptible)
    return histogram
