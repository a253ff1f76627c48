"""Every name and value that can be on the wire, by its path in a message."""

from msgspec import inspect


def wire_names(*messages):
    """Maps each path to `required`, `optional`, or the values of its enum."""
    found = {}
    for message in messages:
        _walk(inspect.type_info(message), "", found)
    return found


def _walk(shape, path, found):
    match shape:
        case inspect.StructType(tag=tag, fields=fields):
            path += f"<{tag}>" if tag else ""
            for field in fields:
                found[f"{path}.{field.encode_name}"] = "required" if field.required else "optional"
                _walk(field.type, f"{path}.{field.encode_name}", found)
            if tag:
                found[path] = "optional"
        case inspect.EnumType(cls=enum):
            found[f"{path}="] = sorted(member.value for member in enum)
        case inspect.UnionType(types=shapes) | inspect.TupleType(item_types=shapes):
            for each in shapes:
                _walk(each, path, found)
        case inspect.VarTupleType(item_type=each) | inspect.Metadata(type=each):
            _walk(each, path, found)
