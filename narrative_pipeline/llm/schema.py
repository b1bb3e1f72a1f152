"""From a pydantic model to a schema that every provider takes, and from a reply back to it."""

from functools import lru_cache
from typing import Any, TypeVar

from pydantic import BaseModel, Field, ValidationError
from pydantic_core import from_json

Shape = TypeVar("Shape", bound=BaseModel)
Schema = dict[str, Any]


@lru_cache(maxsize=256)
def plain_schema(shape: type[BaseModel], limit_lists: bool = True) -> Schema:
    """No references, optional fields or bounds on values: providers reject or limit all three.

    A limit on a list keeps a small model from repeating itself for ever, but Anthropic takes none.
    """
    full = shape.model_json_schema()

    def simplify(node: Schema) -> Schema:
        if "$ref" in node:
            node = full["$defs"][node["$ref"].rpartition("/")[2]] | node
        plain = {key: node[key] for key in ("type", "description", "enum") if key in node}
        if "const" in node:
            plain["enum"] = [node["const"]]
        if "anyOf" in node:
            plain["anyOf"] = [simplify(option) for option in node["anyOf"]]
        if "items" in node:
            plain["items"] = simplify(node["items"])
        if node.get("minItems"):
            plain["minItems"] = 1
        if limit_lists and "maxItems" in node:
            plain["maxItems"] = node["maxItems"]
        if "properties" in node:
            fields = {name: simplify(field) for name, field in node["properties"].items()}
            plain |= {"properties": fields, "required": list(fields), "additionalProperties": False}
        return plain

    return simplify(full)


def items(most: int, least: int = 0, **options: Any) -> Any:
    """A list field whose length is asked for, though a reply of another length is no failure."""
    return Field(json_schema_extra={"minItems": least, "maxItems": most}, **options)


def parse_reply(text: str, shape: type[Shape]) -> Shape:
    """Raise ValueError, with one line on what is wrong, unless the text holds a whole reply."""
    try:
        # Servers that ignore the schema tend to put a code fence or a sentence around the JSON.
        content = from_json(text[text.index("{") : text.rindex("}") + 1])
    except ValueError:
        raise ValueError("it is not valid JSON") from None
    try:
        return shape.model_validate(content)
    except ValidationError:
        content = _respell(content, plain_schema(shape))
    try:
        return shape.model_validate(content)
    except ValidationError as error:
        fault = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None


def _respell(value: Any, schema: Schema) -> Any:
    """Anthropic's constrained decoding does not hold an option to its capitals."""
    if isinstance(value, dict):
        fields = schema.get("properties", {})
        return {name: _respell(item, fields.get(name, {})) for name, item in value.items()}
    if isinstance(value, list):
        return [_respell(item, schema.get("items", {})) for item in value]
    spelling = str(value).strip().casefold()
    same = [option for option in schema.get("enum", ()) if str(option).casefold() == spelling]
    return same[0] if len(same) == 1 else value
