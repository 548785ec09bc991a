"""What a column's name says about its role."""

import re
from typing import Any

# Best first. The leading ones also count as the last word of a longer name, as in `true_label`.
_CLASS_ENDINGS = ("class", "label", "labels", "cluster", "category")
_CLASS_NAMES = (
    *_CLASS_ENDINGS,
    *("classes", "target", "truth", "ground truth", "species", "diagnosis", "cell type"),
    *("celltype", "subtype", "group", "type", "outcome", "condition", "variety", "treatment"),
)
_IDENTIFIER = re.compile(r"(.* )?(id|uuid|identifier)|id( \D*)?|(row|sample|patient|subject)id")
_COUNTER = re.compile(
    r"|unnamed 0|index|idx|key|no|nr|num|number|code|serial|(row )?names?|rownames?"
    r"|(row|record|case|sample|subject|patient|participant|customer|obs|observation|item|gene"
    r"|probe|cell|serial)( (no|nr|num|number|name|code|index))?"
)
_WORD = re.compile(r"[^\W_]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_DATE = re.compile(r"(.* )?(date|datetime|timestamp)|date .*")


def words(name: Any) -> str:
    """`PatientID`, `patient_id` and `Patient Id` all give `patient id`."""
    return " ".join(_WORD.findall(_HUMP.sub(" ", str(name)))).lower()


def class_rank(name: str) -> int | None:
    """For the `words` of a name: how surely it is a class, 0 being surest, or None."""
    name = name.removesuffix(" id").removesuffix(" name")
    if name in _CLASS_NAMES:
        return _CLASS_NAMES.index(name)
    return len(_CLASS_NAMES) if name.rpartition(" ")[2] in _CLASS_ENDINGS else None


def is_identifier(name: str) -> bool:
    return _IDENTIFIER.fullmatch(name) is not None


def may_be_identifier(name: str) -> bool:
    """A name such as `sample` or `index`, which is one if its values do not repeat."""
    return is_identifier(name) or _COUNTER.fullmatch(name) is not None


def is_telling(name: str) -> bool:
    """Whether it is surely a column's name, and not a value such as `Sample 1`."""
    return bool(name) and (may_be_identifier(name) or class_rank(name) is not None)


def is_date(name: str) -> bool:
    return _DATE.fullmatch(name) is not None
