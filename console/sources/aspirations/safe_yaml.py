"""YAML that someone else wrote: plain data only, and bounded in depth and in what its aliases expand to."""

from typing import Any

from console.host.files import saved_text

DEEPEST = 100
MOST_NODES = 250_000  # with every alias expanded; each costs about 400 bytes while it loads


def load(data: bytes) -> Any:
    """Raises ValueError."""
    import yaml

    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    text = saved_text(data)
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    nodes = 0
    try:
        for event in yaml.parse(text, loader):  # the loader recurses, so the shape is checked before it runs
            nodes += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
            if isinstance(event, yaml.CollectionStartEvent):
                opened.append((event.anchor, nodes))
            elif isinstance(event, yaml.CollectionEndEvent):
                anchor, before = opened.pop()
                sizes[anchor] = nodes - before
            if len(opened) > DEEPEST:
                raise ValueError(f"nested more than {DEEPEST} deep")
            if nodes > MOST_NODES:
                raise ValueError(f"over {MOST_NODES:,} values, with its aliases expanded")
        return yaml.load(text, loader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise ValueError("not valid YAML" + (f" (line {mark.line + 1})" if mark else "")) from None
    except (TypeError, KeyError, AttributeError, IndexError, OverflowError):  # a tag on a value that it does not fit
        raise ValueError("not valid YAML") from None
