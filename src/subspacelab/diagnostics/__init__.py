"""What high dimension does to a table."""

from .distances import distance_concentration, relative_contrast, relative_contrasts

__all__ = ["distance_concentration", "relative_contrast", "relative_contrasts"]
