import numpy as np


def costs(points, centres, power):
    gaps = np.abs(centres[:, None] - points)
    return gaps.max(axis=2) if np.isinf(power) else (gaps**power).sum(axis=2)


def least_cost_by_column(points, power):
    """The least sum of powers that any one of a column's values has from the rest."""
    return (np.abs(points[:, None] - points) ** power).sum(axis=1).min(axis=0)
