import numpy as np


def costs(points, centres, power):
    gaps = np.abs(centres[:, None] - points)
    return gaps.max(axis=2) if np.isinf(power) else (gaps**power).sum(axis=2)
