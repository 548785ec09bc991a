"""Reading users' own files."""

from .reader import read_table

__all__ = ["read_table"]
