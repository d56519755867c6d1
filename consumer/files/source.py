"""A file, gzipped or not, or standard input: its bytes, or its text in blocks of whole lines."""

import codecs
import gzip
import io
import os
import select
import sys
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal, NamedTuple, Self, TypeVar

from consumer.errors import BadSettings, Failure

Binary = Literal["parquet", "excel"]
Part = TypeVar("Part")

STANDARD_INPUT = Path("-")
GZIP_MAGIC = b"\x1f\x8b"
MAGIC_OF: dict[Binary, tuple[bytes, ...]] = {
    "parquet": (b"PAR1\x15",),
    "excel": (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"),
}
BLOCK_BYTES = 4 * 1024 * 1024
LONGEST_LINE = 32 * 1024 * 1024
PIPE_SECONDS = 0.05  # how long a block waits for a pipe to fill it


class BadFile(Failure):
    """A file can't be read as it stands."""


class Block(NamedTuple):
    first: int
    """The number of the first line, from 1."""
    text: str


class File:
    """`options` starts the names of options in messages. `show` is told of the progress."""

    def __init__(
        self,
        path: Path,
        encoding: str = "utf-8",
        options: str = "--",
        show: Callable[[str], None] = lambda text: None,
    ) -> None:
        self.path = path
        self.name = "standard input" if path == STANDARD_INPUT else str(path)
        self.suffix = suffix_of(path)
        self.show = show
        self._encoding = encoding
        self._options = options
        self._open = ExitStack()

    def __enter__(self) -> Self:
        try:
            source = sys.stdin.fileno() if self.path == STANDARD_INPUT else self.path
            self._bytes = self._open.enter_context(open(source, "rb", closefd=source is self.path))
        except OSError as error:
            raise BadSettings(f"can't read {self.name}: {error.strerror}") from None
        self._size = os.fstat(self._bytes.fileno()).st_size if self._bytes.seekable() else 0
        self.is_pipe = not self._bytes.seekable()
        zipped = self._bytes.peek(2).startswith(GZIP_MAGIC)
        self._unzipped = gzip.GzipFile(fileobj=self._bytes) if zipped else self._bytes
        with self._reading(1):
            start = self._unzipped.peek(8)
        self.binary = next((name for name in MAGIC_OF if start.startswith(MAGIC_OF[name])), None)
        """The format, if the file starts as one that isn't text does."""
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def option(self, name: str, value: str = "") -> str:
        """As the user would type it."""
        if not self._options.startswith("-"):
            return f"{self._options}{name} = {value!r}" if value else self._options + name
        flag = self._options + name.replace("_", "-")
        is_word = value.replace("-", "").isalnum()
        return f"{flag} {value if is_word else repr(value)}" if value else flag

    def place(self, line: int) -> str:
        return f"{self.name}, {'row' if self.binary else 'line'} {line}" if line else self.name

    def fault(self, line: int, cause: str) -> BadFile:
        """Line 0 is the file as a whole."""
        return BadFile(f"{self.place(line)}: {cause}")

    def whole(self) -> Path | bytes:
        """For a reader that must seek: the path, or the content of a pipe or a gzipped file."""
        if self._size and self._unzipped is self._bytes and self.path != STANDARD_INPUT:
            return self.path
        with self._reading(1):
            return self._unzipped.read()

    def pieces(self) -> Iterator[Block]:
        """The text as it arrives, cut anywhere, with every line end as a line feed."""
        # surrogateescape lets a bad byte through, to be traced to its line.
        decoder = codecs.getincrementaldecoder(self._encoding)("surrogateescape")
        newlines = io.IncrementalNewlineDecoder(decoder, translate=True)
        first, data = 1, b"."
        while data:
            with self._reading(first):
                data = self._read()
                text = newlines.decode(data, final=not data)
            lines = count_lines(self._checked(text, first))
            yield Block(first, text)
            first += lines
            share = f", {self._bytes.tell() / self._size:.0%}" if self._size else ""
            self.show(f"reading {self.name}: line {first - 1:,}{share}")

    def lines(self, pieces: Iterable[Block]) -> Iterator[Block]:
        """The same text in blocks of whole lines, each with its line feed."""
        last, unfinished = Block(1, ""), ""
        for last in pieces:
            if end := last.text.rfind("\n") + 1:
                yield Block(last.first, _without_marks(unfinished + last.text[:end]))
                unfinished = ""
            unfinished += last.text[end:]
            if len(unfinished) > LONGEST_LINE:
                raise self.fault(_line_after(last), f"longer than {LONGEST_LINE:,} characters")
        if unfinished:
            yield Block(_line_after(last), _without_marks(unfinished + "\n"))

    def ahead(self, parts: Iterator[Part]) -> Iterator[Part]:
        """The same parts of this file, each made on another thread while the last is in use."""
        if self.is_pipe:  # a thread that waits for it couldn't be interrupted
            yield from parts
            return
        thread = self._open.enter_context(ThreadPoolExecutor(1))
        coming = thread.submit(next, parts, None)
        while (part := coming.result()) is not None:
            coming = thread.submit(next, parts, None)
            yield part

    def _read(self) -> bytes:
        if self._size:
            return self._unzipped.read(BLOCK_BYTES)
        data = bytearray(more := self._unzipped.read1(BLOCK_BYTES))
        due = time.monotonic() + PIPE_SECONDS
        while more and len(data) < BLOCK_BYTES and (left := due - time.monotonic()) > 0:
            if select.select([self._bytes], [], [], left)[0]:
                data += (more := self._unzipped.read1(BLOCK_BYTES))
        return bytes(data)

    @contextmanager
    def _reading(self, line: int) -> Iterator[None]:
        try:
            yield
        except UnicodeError:
            raise self._wrong_encoding(line) from None
        except (OSError, EOFError, zlib.error) as error:
            raise BadFile(f"can't read {self.name} from line {line} on: {error}") from None

    def _checked(self, text: str, first: int) -> bytes:
        try:
            data = text.encode()
        except UnicodeEncodeError as error:
            raise self._wrong_encoding(first + text.count("\n", 0, error.start)) from None
        if (nul := text.find("\0")) >= 0:
            raise self.fault(
                first + text.count("\n", 0, nul),
                f"a NUL character: this is not text, or needs {self.option('encoding')} utf-16-le",
            )
        return data

    def _wrong_encoding(self, line: int) -> BadFile:
        return self.fault(
            line,
            f"not {self._encoding} text: state the file's encoding with {self.option('encoding')}, "
            "such as cp1252 or utf-16",
        )


def count_lines(data: bytes) -> int:
    import numpy as np  # five times as fast as bytes.count

    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _line_after(piece: Block) -> int:
    return piece.first + piece.text.count("\n")


def _without_marks(text: str) -> str:
    """Files joined with `cat` have a byte-order mark at each seam."""
    return text.replace("\n\ufeff", "\n").lstrip("\ufeff")
