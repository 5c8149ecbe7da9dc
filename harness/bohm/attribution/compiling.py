"""How kernels are compiled and cached."""

from collections.abc import Callable
from functools import partial
from hashlib import blake2b
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from bohm.attribution import draws, rule

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba notices a change to a kernel's own file only, not to the files of the functions compiled into it.
_SHARED_FILES = ("compiling.py", "draws.py", "layout.py", "rule.py", "substrate.py", "vectors.py")
_VERSION = blake2b(b"".join(Path(__file__).with_name(name).read_bytes() for name in _SHARED_FILES), digest_size=4)


def kernel(function: Function, **options: bool) -> Function:
    """Compile a function that Python calls. It is cached on disk, and checks no bounds."""
    function.__qualname__ += f"_{_VERSION.hexdigest()}"  # names the cache file
    settings: dict[str, Any] = {"nogil": True, "error_model": "numpy", **options}
    try:
        return cast(Function, numba.njit(function, cache=True, **settings))
    except RuntimeError:  # neither the package's folder nor the user's cache folder can be written
        return cast(Function, numba.njit(function, **settings))


def called(function: Function, *, forceinline: bool = False) -> Function:
    """Compile a function that kernels call. It cannot allocate, which spares counting references."""
    return register_jitable(forceinline=forceinline, error_model="numpy", _nrt=False)(function)


inlined = partial(called, forceinline=True)


# NumPy runs these too, so their own modules leave Numba alone.
for _shared in (draws.mix, draws.state_at, draws.drawn_from, draws.uniform, draws.place_in_urn, rule.redistribute):
    inlined(_shared)
