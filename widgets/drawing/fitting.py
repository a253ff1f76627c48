"""Fitting lines of toned text to a width and a height."""

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from console.views.tones import Line, Span, Tone, plain

_CONSOLE = Console()  # Rich asks for one to wrap a text, and nothing is printed on it


def width_of(line: Line) -> int:
    return sum(cell_len(words) for words, _ in line)


def fitted(line: Line, width: int) -> Line:
    """Exactly that wide: padded, or cut with an ellipsis."""
    spare = width - width_of(line)
    if spare >= 0:
        return (*line, (" " * spare, Tone.PLAIN)) if spare else line
    kept: list[Span] = []
    for words, tone in line:
        size = cell_len(words)
        if size >= width:
            return (*kept, (set_cell_size(words, width - 1) + "…", tone)) if width > 0 else ()
        kept.append((words, tone))
        width -= size
    return tuple(kept)


def wrapped(line: Line, width: int, indent: int = 0) -> list[Line]:
    """Broken at spaces and line breaks. Rows after the first are indented."""
    if width_of(line) <= width and "\n" not in plain(line):
        return [line]
    indent = min(indent, width // 2)
    whole = Text.assemble(*line)
    first = whole.wrap(_CONSOLE, max(width, 2))[0]
    after_first = whole.plain[len(first) :].lstrip(" ")
    if not after_first:
        return [_as_line(first)]
    rest = whole[len(whole) - len(after_first.removeprefix("\n")) :]
    margin = (" " * indent, Tone.PLAIN)
    return [_as_line(first), *((margin, *_as_line(row)) for row in rest.wrap(_CONSOLE, max(width - indent, 2)))]


def _as_line(row: Text) -> Line:
    return tuple((row.plain[span.start : span.end], Tone(str(span.style))) for span in row.spans)


def hanging(line: Line, width: int) -> list[Line]:
    """Wrapped. A line that begins with a label, such as a bullet or a key, wraps to the label's end."""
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
    """Without the spaces at its end."""
    if not row:
        return row
    words, tone = row[-1]
    if not words.strip():
        return _trimmed(row[:-1])
    return (*row[:-1], (words.rstrip(), tone))
