"""Arrays of entry IDs. Imports NumPy only when one is made."""

from typing import TYPE_CHECKING, Any

from rstream._engine.loaded import loaded_module
from rstream._errors import DataError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_id_dtype: "np.dtype[np.void] | None" = None


def import_numpy() -> Any:
    try:
        import numpy
    except ImportError as error:
        raise ImportError("rstream's columns need NumPy: pip install numpy") from error
    return numpy


def id_dtype() -> "np.dtype[np.void]":
    """Return the dtype of an ID array, whose items are laid out as the core's `rs_id`."""
    global _id_dtype
    if _id_dtype is None:
        _id_dtype = import_numpy().dtype([("ms", "u8"), ("seq", "u8")])
    return _id_dtype


def new_id_array(count: int) -> "NDArray[np.void]":
    """Return an ID array whose items are yet to be set."""
    ids: NDArray[np.void] = import_numpy().empty(count, id_dtype())
    return ids


def as_id_array(ids: Any) -> "NDArray[np.void] | None":
    """Return an array with the fields `ms` and `seq` as a contiguous one of `id_dtype()`.

    Anything else gives None, for the caller to take as IDs in text. The result may be `ids` itself.
    """
    numpy = loaded_module("numpy")
    if numpy is None or not isinstance(ids, numpy.ndarray) or ids.dtype.names is None:
        return None
    if ids.ndim != 1 or ids.dtype.names != ("ms", "seq"):
        raise DataError(
            "an ID array has one dimension and the fields 'ms' and 'seq', "
            f"not the shape {ids.shape} and the fields {ids.dtype.names}"
        )
    for field in ids.dtype.names:
        part = ids[field]
        if part.dtype.kind not in "iu":
            raise DataError(f"the {field!r} of an ID array must be integers, not {part.dtype}")
        if hasattr(part, "mask") and part.mask.any():
            raise DataError(f"ids, row {part.mask.argmax()}: {field!r} is masked")
        if part.dtype.kind == "i" and (part < 0).any():
            raise DataError(f"ids, row {(part < 0).argmax()}: {field!r} is negative")
    result: NDArray[np.void] = numpy.ascontiguousarray(ids, id_dtype())
    return result
