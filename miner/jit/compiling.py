"""How kernels are compiled and cached.

No kernel allocates: Python hands each one its arrays. That lets numba leave out reference
counting, which would otherwise cost more than the work in the small functions.
"""

import hashlib
import logging
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching
from numba.misc.appdirs import AppDirs
from numpy.typing import NDArray

from miner.jit.indexing import KernelCompiler

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parents[1]
_ROOT = _PACKAGE.parent
_IMPORT = re.compile(r"^from ((?:miner|consumer)\.[\w.]+) import", re.MULTILINE)
_OPTIONS = {
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "pipeline_class": KernelCompiler,
}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    compiled._cache = _KernelCache(function)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """Compile a function that only kernels call. Calling it costs nothing."""
    compiled = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    return cast(Function, compiled)


@cache
def _source(file: Path) -> tuple[bytes, list[Path]]:
    """A file's own digest, and the files of this project that it imports."""
    source = file.read_bytes() if file.is_file() else b""
    modules = _IMPORT.findall(source.decode())
    imports = [_ROOT / f"{module.replace('.', '/')}.py" for module in modules]
    return hashlib.sha256(source).digest(), imports


@cache
def _source_digest(file: Path) -> str:
    """Changes with the file and all that it imports; numba's own stamp would miss a callee."""
    files, unread = set[Path](), [file]
    while unread:
        if (path := unread.pop()) not in files:
            files.add(path)
            unread += _source(path)[1]
    digest = hashlib.sha256(repr((numba.__version__, numba.config.BOUNDSCHECK)).encode())
    for path in sorted(files):
        digest.update(_source(path)[0])
    return digest.hexdigest()[:16]


@cache
def _cache_folder() -> Path:
    """NUMBA_CACHE_DIR, else beside the package, else the user's cache. It may be read-only."""
    if numba.config.CACHE_DIR:
        return Path(numba.config.CACHE_DIR, "kernels")
    beside = _PACKAGE / "__pycache__" / "kernels"
    if beside.is_dir() or os.access(_PACKAGE, os.W_OK):
        return beside
    return Path(AppDirs("panemine", appauthor=False).user_cache_dir, "kernels")


@cache
def _announce_compiling() -> None:
    logging.getLogger("miner").warning("Compiling kernels, once. It can take half a minute.")


class _Locator(caching._CacheLocator):  # type: ignore[misc]
    def __init__(self, file: str) -> None:
        self._file = Path(file)

    def get_cache_path(self) -> str:
        return str(_cache_folder() / self.get_source_stamp())

    def get_source_stamp(self) -> str:
        return _source_digest(self._file)

    def get_disambiguator(self) -> str:
        return "kernel"

    @classmethod
    def from_function(cls, function: object, file: str) -> "_Locator":
        return cls(file)


class _Storage(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_Locator,)


class _KernelCache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Storage

    def load_overload(self, signature: object, context: object) -> object:
        compiled = None
        with suppress(OSError):
            compiled = super().load_overload(signature, context)
        if compiled is None:
            _announce_compiling()
        return compiled

    def save_overload(self, signature: object, compiled: object) -> None:
        with suppress(OSError):  # with nowhere to write, the next process compiles again
            super().save_overload(signature, compiled)
