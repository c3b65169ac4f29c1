"""Arrays that read from the disk only the rows that are asked for."""

import bisect
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from spikingsorn.errors import require_memory

_BLOCK_BYTES = 2**23


class Stacked:
    """Two tables, one after the other, read by slices of rows."""

    def __init__(self, first: Any, second: Any) -> None:
        self._first, self._second = first, second

    def __len__(self) -> int:
        return len(self._first) + len(self._second)

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        start, stop, _ = rows.indices(len(self))
        split = len(self._first)
        first = self._first[start:stop]
        second = self._second[max(start - split, 0) : max(stop - split, 0)]
        return np.concatenate([first, second])


class LazyArray(np.lib.mixins.NDArrayOperatorsMixin):
    """A read-only recording of rows × units.

    Indexing reads just the rows needed; anything else reads them all.
    """

    ndim = 2

    def __init__(
        self,
        name: str,
        shape: tuple[int, int],
        dtype: DTypeLike,
        read: Callable[[int, int], NDArray[Any]],
    ) -> None:
        self._name, self._read = name, read
        self.shape, self.dtype, self.size = shape, np.dtype(dtype), math.prod(shape)
        self.itemsize, self.nbytes = self.dtype.itemsize, self.size * self.dtype.itemsize

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<LazyArray {self._name}: {self.shape[0]:,} × {self.shape[1]:,} {self.dtype}>"

    def __getitem__(self, key: Any) -> Any:
        indices = key if isinstance(key, tuple) else (key,)
        rows, *rest = indices or (slice(None),)
        columns = rest[0] if len(rest) == 1 else slice(None)
        if isinstance(rows, int | np.integer):
            row = range(len(self))[rows]
            return self._read(row, row + 1)[(0, *rest)]

        # These forms do not pick rows and columns independently, and are left to NumPy.
        paired = not isinstance(rows, slice) and not isinstance(columns, slice | int | np.integer)
        other_axes = rows is None or rows is Ellipsis or columns is None or len(rest) > 1
        if paired or other_axes or np.ndim(rows) > 1:
            return self[:][key]

        if isinstance(rows, slice):
            span = range(len(self))[rows]
            if span.step > 0:
                return self._gather(span, columns)
            return self._gather(span[::-1], columns)[::-1]
        distinct, order = np.unique(self._row_numbers(rows), return_inverse=True)
        return self._gather(distinct, columns)[order]

    def __iter__(self) -> Iterator[NDArray[Any]]:
        for start in range(0, len(self), self._block):
            yield from self[start : start + self._block]

    def __setitem__(self, key: Any, values: Any) -> None:
        raise self._read_only()

    def __bool__(self) -> bool:
        return bool(self[:])

    def __contains__(self, value: Any) -> bool:
        starts = range(0, len(self), self._block)
        return any(value in self[start : start + self._block] for start in starts)

    def __copy__(self) -> NDArray[Any]:
        return self[:]

    def __deepcopy__(self, memo: dict[int, Any]) -> NDArray[Any]:
        return self[:]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[:], dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        for written in inputs[:1] if method == "at" else options.get("out", ()):
            if isinstance(written, LazyArray):
                raise written._read_only()
        options = {name: _loaded(value) for name, value in options.items()}
        return getattr(ufunc, method)(*map(_loaded, inputs), **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        whole = self[:]
        # Otherwise `fill` and `sort` would change a copy, and seem to have worked.
        whole.flags.writeable = False
        return getattr(whole, name)

    def _read_only(self) -> ValueError:
        return ValueError(
            f"the recording of {self._name} is read-only; change a copy, such as array.copy()"
        )

    @property
    def _block(self) -> int:
        return max(1, _BLOCK_BYTES // max(1, self.shape[1] * self.dtype.itemsize))

    def _row_numbers(self, index: Any) -> NDArray[np.int64]:
        """Return the rows that a mask or a list picks, counted from the first."""
        wanted, rows = np.asarray(index), len(self)
        if wanted.dtype == bool and len(wanted) == rows:
            return np.flatnonzero(wanted)
        whole = wanted.dtype.kind in "iu"
        if wanted.size and not (whole and wanted.min() >= -rows and wanted.max() < rows):
            raise IndexError(f"{self._name} has {rows:,} rows, which this index does not fit")
        return wanted.astype(np.int64) % max(rows, 1)

    def _gather(self, rows: Any, columns: Any) -> NDArray[Any]:
        """Read ascending rows in blocks, keeping only some columns of each."""
        shape = len(rows), *np.empty((0, self.shape[1]))[:, columns].shape[1:]
        size = math.prod(shape) * self.dtype.itemsize
        require_memory(size, self._name, "Read it a slice at a time")
        out, done = np.empty(shape, self.dtype), 0
        while done < len(rows):
            first = int(rows[done])
            some = rows[done : bisect.bisect_left(rows, first + self._block)]
            picked = slice(None, None, some.step) if isinstance(some, range) else some - first
            out[done : done + len(some)] = self._read(first, int(some[-1]) + 1)[picked][:, columns]
            done += len(some)
        return out


def _loaded(value: Any) -> Any:
    return value[:] if isinstance(value, LazyArray) else value
