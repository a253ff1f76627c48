"""Fitting lines of toned text to a width and a height."""

import re

from rich.cells import cell_len, chop_cells, set_cell_size

from console.views.tones import Line, Span, Tone, plain


def width_of(line: Line) -> int:
    return sum(cell_len(words) for words, _ in line)


def fitted(line: Line, width: int) -> Line:
    """Exactly that wide: padded, or cut with an ellipsis."""
    if (spare := width - width_of(line)) >= 0:
        return (*line, (" " * spare, Tone.PLAIN)) if spare else line
    kept: list[Span] = []
    for words, tone in line:
        if (size := cell_len(words)) >= width:
            return (*kept, (set_cell_size(words, width - 1) + "…", tone)) if width > 0 else ()
        kept.append((words, tone))
        width -= size
    return tuple(kept)


def wrapped(line: Line, width: int, indent: int = 0) -> list[Line]:
    """Broken at spaces and line breaks. Rows after the first are indented."""
    indent = min(indent, width // 2)
    rows: list[list[Span]] = [[]]
    room, full = width, max(width - indent, 2)
    for words, tone in line:
        for word in re.findall(r"\n| +|[^ \n]+", words):
            for piece in chop_cells(word, full) if cell_len(word) > full else (word,):
                if piece == "\n" or cell_len(piece) > room:
                    rows.append([(" " * indent, Tone.PLAIN)])
                    room = full
                    if piece.isspace():
                        continue
                rows[-1].append((piece, tone))
                room -= cell_len(piece)
    return [tuple(row) for row in rows]


def hanging(line: Line, width: int) -> list[Line]:
    """Wrapped. A line that begins with a label, such as a bullet or a key, wraps to the label's end."""
    if width_of(line) <= width and not any("\n" in words for words, _ in line):
        return [line]
    label = line[0][0] if len(line) > 1 else ""
    return wrapped(line, width, cell_len(label) if label.endswith(" ") and len(label) < 16 else 0)


def shared_out(wanted: list[int], total: int) -> list[int]:
    """One each, and then one more in turn to those that want more, while the total lasts."""
    shares = [1] * len(wanted)
    spare = total - len(wanted)
    while spare > 0 and (wanting := [index for index, share in enumerate(shares) if share < wanted[index]]):
        for index in wanting[:spare]:
            shares[index] += 1
        spare -= len(wanting)
    return shares


def packed(lines: list[Line], width: int, height: int) -> list[Line]:
    """Every line gets a row before any gets a second. What is left over is cut with an ellipsis."""
    broken = [hanging(line, width) for line in lines[:height]]
    rows: list[Line] = []
    for parts, share in zip(broken, shared_out([len(parts) for parts in broken], height), strict=True):
        rows += parts[:share]
        if len(parts) > share:
            overflow = (" " + plain(parts[share]).strip() + " " * width, rows[-1][-1][1] if rows[-1] else Tone.PLAIN)
            rows[-1] = fitted((*_trimmed(rows[-1]), overflow), width)
    return rows


def _trimmed(row: Line) -> Line:
    return row[:-1] if row and row[-1][0].isspace() else row
