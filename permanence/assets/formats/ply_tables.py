"""The header and the tables of a PLY file."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from permanence.assets.formats.lookup import statements

HEADER_BYTES = 1 << 16
TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4", "float": "f4"}


class Column(NamedTuple):
    values: np.ndarray
    sizes: np.ndarray  # how many of them each row has


class Property(NamedTuple):
    name: str
    kind: np.dtype
    size_kind: np.dtype | None  # for a list


@dataclass
class Element:
    rows: int
    properties: list[Property] = field(default_factory=list)


class Header(NamedTuple):
    elements: dict[str, Element]
    textures: list[str]
    is_text: bool
    length: int  # in bytes


def read_header(mesh: Path) -> Header:
    with mesh.open("rb") as stream:
        start = stream.read(HEADER_BYTES)
    if b"ply" not in start[:8].lower() or b"end_header" not in start:
        raise ValueError("it has no PLY header")
    length = start.index(b"\n", start.index(b"end_header")) + 1
    text, elements = start[:length].decode(errors="surrogateescape"), dict[str, Element]()
    layout = statements(text, "format")[0]
    order: Literal[">", "<"] = ">" if "big" in layout else "<"
    for keyword, *words in filter(None, map(str.split, text.splitlines())):
        if keyword == "element":
            element = elements[words[0]] = Element(int(words[1]))
        elif keyword == "property" and elements:
            kinds = [np.dtype(TYPES.get(word, word)).newbyteorder(order) for word in words[:-1] if word != "list"]
            element.properties.append(Property(words[-1], kinds[-1], kinds[0] if len(kinds) > 1 else None))
    return Header(elements, statements(text, "comment TextureFile"), "ascii" in layout, length)


def read_tables(mesh: Path, header: Header) -> dict[str, dict[str, Column]]:
    body, tables = memoryview(mesh.read_bytes())[header.length :], {}
    if header.is_text:  # as binary, with every value a double
        body = memoryview(np.array(bytes(body).split(), float).tobytes())
    for name, element in header.elements.items():
        stored = element.properties
        if header.is_text:
            double = np.dtype(float)
            stored = [Property(item.name, double, None if item.size_kind is None else double) for item in stored]
        if element.rows > 0 and stored:
            columns, length = _even_rows(body, stored, element.rows) or _uneven_rows(body, stored, element.rows)
            pairs, body = zip(element.properties, columns, strict=True), body[length:]
            tables[name] = {item.name: Column(values.astype(item.kind), sizes) for item, (values, sizes) in pairs}
    return tables


def _even_rows(body: memoryview, properties: list[Property], rows: int) -> tuple[list[Column], int] | None:
    """All rows at once, if each list is as long as in the first row."""
    first, length = _uneven_rows(body, properties, 1)
    if rows * length > len(body):
        return None
    table, columns, start = np.frombuffer(body, np.uint8, rows * length).reshape(rows, length), [], 0
    for item, (_, (size,)) in zip(properties, first, strict=True):
        if item.size_kind is not None:
            if (table[:, start:][:, : item.size_kind.itemsize].copy().view(item.size_kind) != size).any():
                return None
            start += item.size_kind.itemsize
        values = table[:, start:][:, : size * item.kind.itemsize].copy().view(item.kind)
        columns.append(Column(values.ravel(), np.full(rows, size)))
        start += size * item.kind.itemsize
    return columns, rows * length


def _uneven_rows(body: memoryview, properties: list[Property], rows: int) -> tuple[list[Column], int]:
    pieces: list[list[np.ndarray]] = [[] for _ in properties]
    start = 0
    for _ in range(rows):
        for item, column in zip(properties, pieces, strict=True):
            size = 1
            if item.size_kind is not None:
                size = int(_take(body, start, item.size_kind, 1)[0])
                start += item.size_kind.itemsize
            column.append(_take(body, start, item.kind, size))
            start += size * item.kind.itemsize
    return [Column(np.concatenate(column), np.array(list(map(len, column)))) for column in pieces], start


def _take(body: memoryview, start: int, kind: np.dtype, count: int) -> np.ndarray:
    if not 0 <= count * kind.itemsize <= len(body) - start:
        raise ValueError("it holds less than its header declares")
    return np.frombuffer(body, kind, count, start)
