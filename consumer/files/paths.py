"""The files that a list of names, folders and globs stands for."""

import glob
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from consumer.errors import BadSettings
from consumer.files.source import STANDARD_INPUT, suffix_of
from consumer.wording import counted

FORMAT_OF_SUFFIX = {
    **dict.fromkeys([".csv", ".tsv"], "csv"),
    **dict.fromkeys([".jsonl", ".ndjson"], "jsonl"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "excel"),
    ".json": "json",
    ".dat": "dat",
}
NOT_DATA = (".", "_", "~$")  # as .DS_Store, Spark's _SUCCESS and Excel's lock files start


def expanded(names: Iterable[Path], note: Callable[[str], None] = lambda text: None) -> list[Path]:
    """Each file once, in the order given. A folder's and a glob's are in the order of names."""
    files: dict[Path, Path] = {}
    for name in names:
        for path in _matches(name):
            for file in _in_folder(path, note) if path.is_dir() else [path]:
                files.setdefault(file.resolve(), file)
    return list(files.values())


def _matches(name: Path) -> list[Path]:
    if name == STANDARD_INPUT or not glob.has_magic(str(name)) or name.exists():
        return [name]
    found = list(map(Path, glob.glob(str(name), recursive=True)))  # noqa: PTH207 - may be absolute
    if not found:
        raise BadSettings(f"no file matches {name}")
    return sorted(found, key=_natural_order)


def _in_folder(folder: Path, note: Callable[[str], None]) -> list[Path]:
    """Those whose names tell a format, or all if none does."""
    files = [
        path
        for path in sorted(folder.rglob("*"), key=_natural_order)
        if path.is_file()
        and not any(p.startswith(NOT_DATA) for p in path.relative_to(folder).parts)
    ]
    if not files:
        raise BadSettings(f"the folder {folder} has no files")
    known = [path for path in files if suffix_of(path) in FORMAT_OF_SUFFIX]
    if len(suffixes := sorted(set(map(suffix_of, known)))) > 1:
        raise BadSettings(
            f"{folder} has {' and '.join(suffixes)} files, which may hold the same data: "
            f"choose with a glob, such as '{folder / '*'}{suffixes[0]}'"
        )
    if known and (others := sorted(set(files) - set(known))):
        note(f"Left out {counted(len(others), 'file')} of no known format, such as {others[0]}.")
    return known or files


def _natural_order(path: Path) -> list[str | int]:
    """part-2 comes before part-10."""
    parts = re.split(r"([0-9]+)", str(path))
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]
