"""The base of every table in a study file."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints, model_validator

from bohm.errors import suggest

AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


def refuse_unknown(table: Any, known: Iterable[str]) -> None:
    known = list(known)
    for key in table if isinstance(table, Mapping) else ():
        if key not in known:
            dotted = isinstance(table[key], Mapping) and str(key)[:1].isdigit()
            hint = 'A name with a dot needs quotes, as in [tools."model-4.1"].' if dotted else suggest(str(key), known)
            raise ValueError(f"there is no setting {key!r}. {hint}")


class Settings(BaseModel):
    # An input may be a key that was pasted in the wrong place, so errors never repeat one.
    model_config = ConfigDict(frozen=True, hide_input_in_errors=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _no_typos(cls, table: Any) -> Any:
        refuse_unknown(table, cls.model_fields)
        return table
