"""The live workbench, its views, and the teaching demos."""

from . import demos, views
from .workbench import Workbench, explore

__all__ = ["Workbench", "demos", "explore", "views"]
