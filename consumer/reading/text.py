"""A file, gzipped or not, or standard input, as a stream of lines that know their numbers."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple, Self

from consumer.errors import Failure

STANDARD_INPUT = Path("-")
GZIP_MAGIC = b"\x1f\x8b"
CHUNK_CHARACTERS = 64 * 1024
LONGEST_LINE = 32 * 1024 * 1024


class BadFile(Failure):
    """A file can't be read as it stands."""


class Chunk(NamedTuple):
    first: int
    """The number of the first line, from 1."""
    lines: list[str]
    """Each with its line feed, but for a file's last."""


class TextFile:
    """`options` is how messages start the names of the options that settle a doubt."""

    def __init__(self, path: Path, encoding: str = "utf-8", options: str = "--") -> None:
        self.path = path
        self.name = "standard input" if path == STANDARD_INPUT else str(path)
        self._encoding = encoding
        self._options = options
        self._open = ExitStack()

    def __enter__(self) -> Self:
        try:
            source = sys.stdin.fileno() if self.path == STANDARD_INPUT else self.path
            self._bytes = self._open.enter_context(
                open(source, "rb", closefd=source is self.path)
            )
        except OSError as error:
            raise BadFile(f"can't read {self.name}: {error.strerror}") from None
        zipped = self._bytes.peek(2).startswith(GZIP_MAGIC)
        self._text = io.TextIOWrapper(
            gzip.GzipFile(fileobj=self._bytes) if zipped else self._bytes,
            "utf-8-sig" if codecs.lookup(self._encoding).name == "utf-8" else self._encoding,
            errors="surrogateescape",  # so that a bad byte can be traced to its line
        )
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    @property
    def suffix(self) -> str:
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    def progress(self) -> float | None:
        """The share of the bytes read so far, where that is known."""
        size = self.path.stat().st_size if self.path.is_file() else 0
        return self._bytes.tell() / size if size else None

    def option(self, name: str) -> str:
        return self._options + (name.replace("_", "-") if self._options[0] == "-" else name)

    def fault(self, line: int, cause: str) -> BadFile:
        return BadFile(f"{self.name}, line {line}: {cause}")

    def chunks(self) -> Iterator[Chunk]:
        first = 1
        while text := self._read(first):
            self._check(text, first)
            # Joined files, as `cat` makes them, have a byte-order mark at each seam.
            lines = io.StringIO(text.replace("\n\ufeff", "\n").lstrip("\ufeff")).readlines()
            yield Chunk(first, lines)
            first += len(lines)

    def _read(self, first: int) -> str:
        try:
            text = self._text.read(CHUNK_CHARACTERS)
            rest = self._text.readline(LONGEST_LINE)
        except UnicodeError:
            raise self._wrong_encoding(first) from None
        except (OSError, EOFError, zlib.error) as error:
            raise BadFile(f"can't read {self.name} from line {first} on: {error}") from None
        if len(rest) == LONGEST_LINE:
            raise self.fault(first + text.count("\n"), f"longer than {LONGEST_LINE:,} characters")
        return text + rest

    def _check(self, text: str, first: int) -> None:
        try:
            text.encode()
            bad = text.find("\0")
        except UnicodeEncodeError as error:
            bad = error.start
        if bad >= 0:
            raise self._wrong_encoding(first + text.count("\n", 0, bad))

    def _wrong_encoding(self, line: int) -> BadFile:
        return self.fault(
            line,
            f"not {self._encoding} text: state the file's encoding with {self.option('encoding')}, "
            "such as cp1252 or utf-16",
        )
