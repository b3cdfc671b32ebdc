"""The base class of the typed metadata that is stored with tables and models."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict


class Metadata(BaseModel):
    """JSON metadata whose stored names are explicit, so that renaming a field changes no file.

    Declare every field as ``name: type = Field(alias="stored_name")``. Stored names that have no
    field are ignored. A field that is added later needs a default, so that old files still open.
    """

    model_config = ConfigDict(
        validate_by_name=True, validate_by_alias=True, serialize_by_alias=True, defer_build=True
    )

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        if unnamed := [name for name, field in cls.model_fields.items() if field.alias is None]:
            raise TypeError(f"{cls.__name__} must give a stored name (alias) for {unnamed}")

    def __replace__(self, **changes: Any) -> Self:
        """Support `copy.replace`, with validation."""
        if unknown := changes.keys() - type(self).model_fields.keys():
            raise TypeError(f"{type(self).__name__} has no field {sorted(unknown)}")
        return self.model_validate(vars(self) | changes, by_alias=False, by_name=True)
