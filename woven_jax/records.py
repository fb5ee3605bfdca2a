"""The base of every piece of plain data that a user may write."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """Immutable plain data that refuses unknown fields and non-finite numbers."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
