"""What every section of a profile has in common."""

from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, GetJsonSchemaHandler, model_validator
from pydantic_core import CoreSchema

from roce_tui.profile import values as v
from roce_tui.profile.values import KEEP


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _stated(cls, data: Any) -> Any:
        """A known key with no value has its default. An unknown one stays, to be refused."""
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if value is not None or key not in cls.model_fields}

    def overridden_by(self, other: Any) -> Any:
        """This section with the keys that `other` states. Nested sections merge key by key."""
        updates = {}
        stated = other.model_fields_set if other else ()
        for key in stated:
            mine, theirs = getattr(self, key), getattr(other, key)
            both = isinstance(mine, Section) and isinstance(theirs, Section)
            updates[key] = mine.overridden_by(theirs) if both else theirs
        return self.model_copy(update=updates)


class Keepable(Section):
    """A section that may be `keep` as a whole, which sets each key in KEPT to `keep`."""

    KEPT: ClassVar[tuple[str, ...]] = ()  # every key, unless some are named

    @model_validator(mode="before")
    @classmethod
    def _keep_all(cls, data: Any) -> Any:
        return dict.fromkeys(cls.KEPT or cls.model_fields, KEEP) if v.is_keep(data) else data

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        described = handler(schema)
        handler.resolve_ref_schema(described).update(type=["object", "string"], pattern=f"^{KEEP}$")
        return described
