"""Preparing a table, and choosing its columns."""

from .preparation import KeepNames, OneHot, preparation

__all__ = ["KeepNames", "OneHot", "preparation"]
