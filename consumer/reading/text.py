"""A file, gzipped or not, or standard input, as a stream of lines that know their numbers."""

import codecs
import gzip
import io
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple, Self

from consumer.errors import BadSettings, Failure

STANDARD_INPUT = Path("-")
GZIP_MAGIC = b"\x1f\x8b"
CHUNK_BYTES = 32 * 1024
LONGEST_LINE = 32 * 1024 * 1024


class BadFile(Failure):
    """A file can't be read as it stands."""


class Chunk(NamedTuple):
    first: int
    """The number of the first line, from 1."""
    lines: list[str]
    """Each with its line feed, but for a file's last."""


class TextFile:
    """`options` starts the names of options in messages. `show` is told of the progress."""

    def __init__(
        self,
        path: Path,
        encoding: str = "utf-8",
        options: str = "--",
        show: Callable[[str], None] = lambda text: None,
    ) -> None:
        self._show = show
        self.path = path
        self.name = "standard input" if path == STANDARD_INPUT else str(path)
        self._encoding = encoding
        self._options = options
        self._open = ExitStack()

    def __enter__(self) -> Self:
        try:
            source = sys.stdin.fileno() if self.path == STANDARD_INPUT else self.path
            self._bytes = self._open.enter_context(open(source, "rb", closefd=source is self.path))
        except OSError as error:
            raise BadSettings(f"can't read {self.name}: {error.strerror}") from None
        self.size = os.fstat(self._bytes.fileno()).st_size if self._bytes.seekable() else 0
        """In bytes, or 0 for a pipe."""
        zipped = self._bytes.peek(2).startswith(GZIP_MAGIC)
        self._unzipped = gzip.GzipFile(fileobj=self._bytes) if zipped else self._bytes
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    @property
    def suffix(self) -> str:
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    def option(self, name: str) -> str:
        return self._options + (name.replace("_", "-") if self._options[0] == "-" else name)

    def fault(self, line: int, cause: str) -> BadFile:
        return BadFile(f"{self.name}, line {line}: {cause}")

    def chunks(self) -> Iterator[Chunk]:
        """Whole lines as they arrive, so that a live pipe is not kept waiting."""
        # surrogateescape lets a bad byte through, to be traced to its line.
        decoder = codecs.getincrementaldecoder(self._encoding)("surrogateescape")
        newlines = io.IncrementalNewlineDecoder(decoder, translate=True)
        first, unfinished, data = 1, "", b"."
        while data:
            try:
                data = self._unzipped.read1(CHUNK_BYTES)
                text = newlines.decode(data, final=not data)
            except UnicodeError:
                raise self._wrong_encoding(first) from None
            except (OSError, EOFError, zlib.error) as error:
                raise BadFile(f"can't read {self.name} from line {first} on: {error}") from None
            self._check(text, first)
            end = text.rfind("\n") + 1
            if data and not end:
                unfinished += text
                if len(unfinished) > LONGEST_LINE:
                    raise self.fault(first, f"longer than {LONGEST_LINE:,} characters")
                continue
            end = end if data else len(text)
            whole, unfinished = unfinished + text[:end], text[end:]
            # Files joined with `cat` have a byte-order mark at each seam.
            if lines := io.StringIO(whole.replace("\n\ufeff", "\n").lstrip("\ufeff")).readlines():
                yield Chunk(first, lines)
                first += len(lines)
                share = f", {self._bytes.tell() / self.size:.0%}" if self.size else ""
                self._show(f"reading {self.name}: line {first - 1:,}{share}")

    def _check(self, text: str, first: int) -> None:
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise self._wrong_encoding(first + text.count("\n", 0, error.start)) from None
        if (nul := text.find("\0")) >= 0:
            raise self.fault(
                first + text.count("\n", 0, nul),
                f"a NUL character: this is not text, or needs {self.option('encoding')} utf-16-le",
            )

    def _wrong_encoding(self, line: int) -> BadFile:
        return self.fault(
            line,
            f"not {self._encoding} text: state the file's encoding with {self.option('encoding')}, "
            "such as cp1252 or utf-16",
        )
