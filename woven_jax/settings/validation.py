"""Plain data to a record, or an error that names each field at fault."""

import difflib
from typing import Any

from pydantic import BaseModel, ValidationError

from woven_jax.errors import InputError


def validated[Model: BaseModel](model: type[Model], data: Any, source: object) -> Model:
    """`data` as a `model`, or an error that names `source` and each field at fault."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        faults = "; ".join(_describe(fault, model) for fault in error.errors()[:4])
        raise InputError(f"{source}: {faults}") from None


def suggestion(word: str, known: Any) -> str:
    """A sentence that offers the nearest known word, if one is near."""
    near = difflib.get_close_matches(word.lower(), list(known), n=1)
    return f" Did you mean {near[0]}?" if near else ""


def _describe(fault: Any, model: type[BaseModel]) -> str:
    field = ".".join(str(part) for part in fault["loc"])
    if fault["type"] == "extra_forbidden":
        schema = model.model_json_schema()
        parts = [schema, *schema.get("$defs", {}).values()]
        known = {name for part in parts for name in part.get("properties", {})}
        return f"{field} is not a known field.{suggestion(str(fault['loc'][-1]), known)}"
    if fault["type"] == "missing":
        return f"{field} is missing"
    message = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if isinstance(fault["input"], dict):
        return f"{field}: {message}" if field else message
    return f"{field} is {fault['input']!r:.60}, but {message}"
