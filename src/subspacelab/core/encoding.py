"""A result's values as JSON, with their arrays in one block of bytes. docs/files.md specifies it.

JSON's own values stand for themselves, a list for a tuple, and `{tag: content}` for the rest.
"""

import contextlib
import dataclasses
import datetime
import decimal
import math
import pathlib
import uuid
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from .bitsets import PackedRows
from .details import Detail
from .rules import Box, Boxes, ColumnOrder, Equations

# The keys are part of the format: they stay, whatever the classes come to be called.
_RECORDS: dict[str, Any] = {
    "packed_rows": PackedRows,
    "box": Box,
    "boxes": Boxes,
    "equations": Equations,
    "column_order": ColumnOrder,
}
_RECORD_TAGS = {kind: tag for tag, kind in _RECORDS.items()}
# Values kept as text: type, writer and reader. A subclass comes before its base.
_TEXTS: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Any]]] = {
    "float": (float, repr, float),
    "na": (type(pd.NA), str, lambda _: pd.NA),
    "nat": (type(pd.NaT), str, lambda _: pd.NaT),
    "timestamp": (pd.Timestamp, pd.Timestamp.isoformat, pd.Timestamp),
    "datetime": (datetime.datetime, str, datetime.datetime.fromisoformat),
    "date": (datetime.date, str, datetime.date.fromisoformat),
    "time": (datetime.time, str, datetime.time.fromisoformat),
    "timedelta": (datetime.timedelta, lambda span: str(pd.Timedelta(span)), pd.Timedelta),
    "decimal": (decimal.Decimal, str, decimal.Decimal),
    "uuid": (uuid.UUID, str, uuid.UUID),
    "path": (pathlib.PurePath, pathlib.PurePath.as_posix, pathlib.Path),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
}


@dataclasses.dataclass(frozen=True, eq=False)
class UnknownDetail(Detail):
    """A saved detail whose class is not defined here. Saving writes it back as it was."""

    has_units = True  # it may have
    kind: str
    module: str
    fields: Mapping[str, Any]


class Encoder:
    """`encode` gives JSON values, and appends the arrays that they refer to to `block`."""

    def __init__(self) -> None:
        self.block = bytearray()

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return self._array(value)
        if isinstance(value, np.generic):
            value = pd.Index([value])[0] if value.dtype.kind in "mM" else value.item()
        if value is None or isinstance(value, str | int):
            return value
        if isinstance(value, float) and math.isfinite(value):
            return value
        if type(value) in _RECORD_TAGS:
            return {_RECORD_TAGS[type(value)]: self.fields(_fields_of(value))}
        if isinstance(value, tuple | list):
            return [self.encode(item) for item in value]
        if isinstance(value, Mapping):
            return {"mapping": self.encode(list(value.items()))}
        if isinstance(value, Detail):
            return {"detail": self._detail(value)}
        if isinstance(value, pd.Index):
            return {"index": self.fields(_index_parts(value))}
        if isinstance(value, pd.Period):
            return {"period": [value.ordinal, value.freqstr]}
        if isinstance(value, pd.Interval):
            return {"interval": self.encode((value.left, value.right, value.closed))}
        for tag, (kind, write, _) in _TEXTS.items():
            if isinstance(value, kind):
                return {tag: write(value)}
        raise TypeError(f"{value!r} cannot be saved: {type(value).__name__} is not a plain value.")

    def fields(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self.encode(value) for name, value in fields.items()}

    def _array(self, array: np.ndarray) -> Any:
        if array.dtype.kind not in "biufcmMSU":
            return {"objects": [list(array.shape), self.encode(array.ravel().tolist())]}
        array = array.astype(array.dtype.newbyteorder("<"), copy=False)
        self.block += bytes(-len(self.block) % 8)
        start = len(self.block)
        self.block += array.tobytes()
        return {"array": [array.dtype.str, list(array.shape), start]}

    def _detail(self, detail: Detail) -> list[Any]:
        if isinstance(detail, UnknownDetail):
            return [detail.kind, detail.module, self.fields(detail.fields)]
        return [type(detail).__name__, type(detail).__module__, self.fields(_fields_of(detail))]


class Decoder:
    """Builds only the types named in this file, and `Detail`s that are already defined."""

    def __init__(self, block: bytes) -> None:
        self.block = block

    def decode(self, value: Any) -> Any:
        if isinstance(value, list):
            return tuple(self.decode(item) for item in value)
        if not isinstance(value, dict):
            return value
        ((tag, content),) = value.items()
        if tag in _RECORDS:
            return _RECORDS[tag](**self.fields(content))
        if tag in _TEXTS:
            return _TEXTS[tag][2](content)
        match tag, content:
            case "array", [dtype, shape, start]:
                return np.frombuffer(self.block, dtype, math.prod(shape), start).reshape(shape)
            case "objects", [shape, items]:
                return np.fromiter(self.decode(items), object).reshape(shape)
            case "mapping", pairs:
                return dict(self.decode(pairs))
            case "detail", [kind, module, fields]:
                return _detail_from(kind, module, self.fields(fields))
            case "index", parts:
                return _index_from(self.fields(parts))
            case "period", [ordinal, frequency]:
                return pd.Period(ordinal=ordinal, freq=frequency)
            case "interval", ends:
                return pd.Interval(*self.decode(ends))
        raise ValueError(f"unknown kind of value {tag!r}")

    def fields(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self.decode(value) for name, value in fields.items()}


def _fields_of(record: Any) -> dict[str, Any]:
    if isinstance(record, tuple):
        return record._asdict()  # type: ignore[attr-defined]
    return {f.name: getattr(record, f.name) for f in dataclasses.fields(record) if f.init}


def _subclasses(base: type[Any]) -> Iterator[type]:
    for kind in base.__subclasses__():
        yield kind
        yield from _subclasses(kind)


def _detail_from(name: str, module: str, fields: dict[str, Any]) -> Detail:
    """By name, so that classes can move. The module settles a tie, and then the newest wins."""
    kinds = [kind for kind in _subclasses(Detail) if kind.__name__ == name]
    package = module.partition(".")[0]
    kinds = [kind for kind in kinds if kind.__module__.partition(".")[0] == package]
    for kind in sorted(kinds, key=lambda kind: kind.__module__ == module)[::-1]:
        try:
            return kind(**fields)
        except TypeError:  # a class of that name with other fields
            continue
    return UnknownDetail(name, module, fields)


def _index_parts(index: pd.Index) -> dict[str, Any]:
    if isinstance(index, pd.MultiIndex):
        return {"levels": [index.get_level_values(level) for level in range(index.nlevels)]}
    parts: dict[str, Any]
    if isinstance(index, pd.RangeIndex):
        parts = {"range": (index.start, index.stop, index.step)}
    elif isinstance(index, pd.CategoricalIndex):
        parts = {"categories": index.categories, "codes": index.codes, "ordered": index.ordered}
    elif isinstance(index.dtype, pd.DatetimeTZDtype):
        parts = {"values": index.tz_convert(None).to_numpy(), "zone": str(index.tz)}
    elif isinstance(index.dtype, np.dtype):
        parts = {"values": index.to_numpy()}
    else:
        parts = {"values": index.to_numpy(dtype=object), "dtype": str(index.dtype)}
    return {"name": index.name, **parts}


def _index_from(parts: dict[str, Any]) -> pd.Index:
    if "levels" in parts:
        return pd.MultiIndex.from_arrays(parts["levels"])
    if "range" in parts:
        return pd.RangeIndex(*parts["range"], name=parts["name"])
    if "codes" in parts:
        values = pd.Categorical.from_codes(parts["codes"], parts["categories"], parts["ordered"])
        return pd.CategoricalIndex(values, name=parts["name"])
    values = parts["values"]
    index = pd.Index(values, dtype=values.dtype, name=parts["name"], tupleize_cols=False)
    if "zone" in parts:
        index = index.tz_localize("UTC")
    # The names matter more than a zone or a dtype that this pandas does not know.
    with contextlib.suppress(TypeError, LookupError, ValueError, NotImplementedError):
        if "zone" in parts:
            index = index.tz_convert(parts["zone"])
        elif pd.api.types.is_extension_array_dtype(pd.api.types.pandas_dtype(parts.get("dtype"))):
            index = index.astype(parts["dtype"])
    return index
