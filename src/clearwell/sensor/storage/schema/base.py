"""What the records share: typed arrays, and the way to and from the objects that they store."""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, GetPydanticSchema, model_validator
from pydantic_core import core_schema

from clearwell.sensor.distribution import SHARES
from clearwell.timeutils import FOREVER, LONGEST_DURATION, NEVER


def array_of(dtype: DTypeLike, dimensions: int = 1, *, rising: bool = False) -> GetPydanticSchema:
    def check(value: object) -> object:
        if not isinstance(value, np.ndarray) or (value.dtype, value.ndim) != (dtype, dimensions):
            raise ValueError(f"should be an array of {np.dtype(dtype)} with {dimensions} axes")
        if rising and not (value[1:] > value[:-1]).all():
            raise ValueError("should be in rising order")
        return value

    return GetPydanticSchema(lambda *_: core_schema.no_info_plain_validator_function(check))


def _check_quantiles(quantiles: NDArray[np.float64]) -> NDArray[np.float64]:
    require(quantiles.shape[1] == len(SHARES), f"should have {len(SHARES)} quantiles for each prediction")
    require(
        np.isfinite(quantiles).all() and (np.diff(quantiles) >= 0).all(), "should be finite, and never fall"
    )
    return quantiles


Time = Annotated[int, Field(strict=True, ge=NEVER - LONGEST_DURATION, le=FOREVER)]
Duration = Annotated[int, Field(strict=True, ge=0, le=FOREVER // 4096)]  # a multiple must not overflow
Times = Annotated[NDArray[np.int64], array_of(np.int64, rising=True)]
Numbers = Annotated[NDArray[np.float64], array_of(np.float64)]
NumberTable = Annotated[NDArray[np.float64], array_of(np.float64, 2)]
Quantiles = Annotated[NDArray[np.float64], array_of(np.float64, 2), AfterValidator(_check_quantiles)]
Shares = Annotated[NDArray[np.float32], array_of(np.float32, 2)]
Marks = Annotated[NDArray[np.bool_], array_of(np.bool_)]
Codes = Annotated[NDArray[np.uint8], array_of(np.uint8)]


class StoredRecord(BaseModel):
    """Reads its fields from a stored document, or from the attributes of the object that it `stores`."""

    model_config = ConfigDict(
        from_attributes=True, extra="forbid", validate_by_name=True, serialize_by_alias=True, defer_build=True
    )

    stores: ClassVar[Callable[..., Any]]

    def restore(self) -> Any:
        return type(self).stores(**{name: _restore(value) for name, value in self})


class RowsRecord(StoredRecord):
    """Its arrays have one entry for each of its times."""

    times: Times

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        for name, value in self:
            if isinstance(value, np.ndarray) and len(value) != len(self.times):
                raise ValueError(f"{name} should have one entry for each time")
        return self


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)


def _restore(value: object) -> object:
    if isinstance(value, list):
        return tuple(_restore(item) for item in value)
    return value.restore() if isinstance(value, StoredRecord) else value
