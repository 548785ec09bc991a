"""One finished fit, with all that it takes to show, reproduce and export it."""

from dataclasses import dataclass
from functools import cached_property

import subspacelab as sl

from .recipe import Prepared, call_text


def estimator_text(model: sl.Estimator, prefix: str = "") -> str:
    """The constructor call, with the parameters that differ from their defaults."""
    settings = {p.name: getattr(model, p.name) for p in model.parameters}
    changed = {p.name: settings[p.name] for p in model.parameters if settings[p.name] != p.default}
    return call_text(prefix + type(model).__name__, **changed)


@dataclass(frozen=True, eq=False)
class Result:
    prepared: Prepared
    model: sl.Estimator
    seconds: float

    @cached_property
    def clustering(self) -> sl.Clustering:
        """With its rules in the original units."""
        found = self.model.clustering_
        return found.described_on(self.prepared.original) if self.prepared.is_rescaled else found

    @property
    def code(self) -> str:
        kind = type(self.model)
        prefix = "sl." if getattr(sl, kind.__name__, None) is kind else ""
        is_rescaled = self.prepared.is_rescaled
        return "\n".join(
            [
                "import subspacelab as sl",
                "",
                *self.prepared.lines,
                f"model = {estimator_text(self.model, prefix)}",
                f"model.fit({'prepared' if is_rescaled else 'X'})",
                f"clustering = model.clustering_{'.described_on(X)' * is_rescaled}",
            ]
        )
