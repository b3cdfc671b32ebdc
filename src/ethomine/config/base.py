"""The base class of every block of a study file."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator
from pydantic_core import PydanticCustomError

from ethomine.core.errors import suggest_closest_name

T = TypeVar("T")
UNKNOWN_KEYS_ERROR = "unknown_keys"
"""A Pydantic error type. Its context has `messages`, by unknown key."""


class ConfigModel(BaseModel):
    """A block of the study file. The docstring under each field is its reference entry."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, block: Any) -> Any:
        valid_keys = [field.alias or name for name, field in cls.model_fields.items()]
        messages = {
            key: f"unknown key {key!r}. {suggest_closest_name(str(key), valid_keys)}"
            for key in (block if isinstance(block, dict) else ())
            if key not in valid_keys
        }
        if messages:
            context = {"text": " ".join(messages.values()), "messages": messages}
            raise PydanticCustomError(UNKNOWN_KEYS_ERROR, "{text}", context)
        return block


def _wrap_in_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


OneOrMore = Annotated[list[T], BeforeValidator(_wrap_in_list)]
"""A list that may be written as its single item."""
