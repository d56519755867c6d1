"""A condition, checked and ready to test baskets."""

from functools import lru_cache
from typing import TYPE_CHECKING

from miner.conditions.syntax import FieldTest, Has, Node, SizeTest, tests_in

if TYPE_CHECKING:
    from miner.jit.compiling import Array


class Condition:
    """A test on a basket, such as `service = 'checkout' AND status >= 500`.

    Bad text raises BadQuery, which says at which character. docs/queries.md has the language.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.root = _parsed(text)
        tests = list(tests_in(self.root))
        self.fields = tuple(dict.fromkeys(t.field for t in tests if isinstance(t, FieldTest)))
        """The fields that it names, each once."""
        self.items = tuple(dict.fromkeys(t.item for t in tests if isinstance(t, Has)))
        """The items that it names in `has()`."""
        self.uses_size = any(isinstance(test, SizeTest) for test in tests)

    def __repr__(self) -> str:
        return f"Condition({self.text!r})"

    def holds(self, lines: bytes, baskets: bytes | None = None) -> "Array":
        """A boolean for each packed basket. Each is followed by a newline, and may be empty.

        Given `baskets`, a line for each of `lines`, `has()` and `size()` look at those instead.
        """
        from miner.conditions.evaluating import evaluate_lines  # loads numba

        if baskets is None or not (self.items or self.uses_size):
            return evaluate_lines(self.root, lines, None)
        return evaluate_lines(self.root, baskets, lines)


@lru_cache(maxsize=256)
def _parsed(text: str) -> Node:
    from miner.conditions.parsing import parse  # most queries have no need of lark

    return parse(text)
