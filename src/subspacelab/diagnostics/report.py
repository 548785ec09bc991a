"""The result of `diagnose`, and its wording."""

import html
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Distances = Literal["meaningful", "weak", "lost"]
Structure = Literal["none", "full-space", "subspace", "correlation", "unknown"]

_DISTANCES = {
    "meaningful": "Full-space distances are meaningful here.",
    "weak": "Full-space distances are a weak guide here.",
    "lost": "Full-space distances mean almost nothing here.",
}
_STRUCTURES = {
    "none": "No sign of clusters: the table looks like its own columns shuffled.",
    "full-space": "The rows gather in ways that show in all columns taken together.",
    "subspace": "Groups of rows agree in some columns and scatter in the others.",
    "correlation": "The columns are tied by linear relations, so the rows lie near tilted flats.",
    "unknown": "There are too few distinct rows to tell whether they form clusters.",
}
_EXAMPLES = {
    "Full space": "KMeans, KCentres, DBSCAN",
    "Projected": "PROCLUS, MineClus",
    "Bottom-up": "MAFIA, P3C",
    "Soft projected": "EWKM, LAC",
    "Correlation": "ORCLUS, LMCLUS, COPAC",
    "Biclustering": "discover_biclusters, ChengChurch",
}
_LINE = 88


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis:
    """What `diagnose` found. It prints as a short report.

    Attributes
    ----------
    distances : whether full-space distances are "meaningful", "weak" or "lost".
    structure : "full-space", "subspace", "correlation", "none", or "unknown" in a tiny table.
    families : the families of methods to try, best first, by the estimators' `family`.
    findings : sentences on the evidence, and on what to do first.
    figures : the measurements, by name.
    """

    distances: Distances
    structure: Structure
    families: tuple[str, ...]
    findings: tuple[str, ...]
    figures: Mapping[str, float]

    @property
    def headline(self) -> str:
        return f"{_DISTANCES[self.distances]} {_STRUCTURES[self.structure]}"

    @property
    def advice(self) -> str:
        if not self.families:
            return "Many methods will split it all the same, so doubt what they return."
        named = [f"{name.lower()} methods ({_EXAMPLES[name]})" for name in self.families]
        return f"Try {'; then '.join(named)}.".replace("full space", "full-space")

    def __repr__(self) -> str:
        width = max(map(len, self.figures))
        bullet = textwrap.TextWrapper(_LINE, "- ", "  ")
        findings = [bullet.fill(text) for text in self.findings]
        figures = [f"{name:{width}}  {_number(value)}" for name, value in self.figures.items()]
        opening = [textwrap.fill(text, _LINE) for text in (self.headline, self.advice)]
        return "\n\n".join("\n".join(lines) for lines in (opening, findings, figures))

    def _repr_html_(self) -> str:
        findings = "".join(f"<li>{html.escape(text)}</li>" for text in self.findings)
        figures = "".join(
            f'<tr><td style="text-align: left">{html.escape(name)}</td>'
            f'<td style="text-align: right">{_number(value)}</td></tr>'
            for name, value in self.figures.items()
        )
        return (
            '<div class="tex2jax_ignore mathjax_ignore" style="max-width: 48em">'
            f"<p><b>{html.escape(self.headline)}</b></p><p>{html.escape(self.advice)}</p>"
            f'<ul>{findings}</ul><table style="margin-left: 0">{figures}</table></div>'
        )


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
