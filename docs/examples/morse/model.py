"""The energy levels of a Morse potential, in units where the mass and ħ are 1."""

import json
import sys

import numpy as np


def solve(depth: float, width: float, levels: int = 4, points: int = 200) -> dict[str, list[float]]:
    x, dx = np.linspace(-2 * width, 8 * width, points, retstep=True)
    potential = depth * (1 - np.exp(-x / width)) ** 2

    # In a basis of sinc functions, the kinetic energy depends only on how far apart two points are.
    k = np.arange(1, points)
    by_distance = np.append(np.pi**2 / 6, (-1.0) ** k / k**2) / dx**2
    kinetic = by_distance[abs(np.subtract.outer(range(points), range(points)))]

    energies = np.linalg.eigvalsh(kinetic + np.diag(potential))
    return {"energies": energies[:levels].tolist()}


if __name__ == "__main__":
    for line in sys.stdin:  # one for each task of a block, so NumPy loads once
        print(json.dumps(solve(**json.loads(line))))
