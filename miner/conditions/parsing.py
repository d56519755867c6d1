"""Reads a condition's text. Every error says at which character it is."""

import glob
import re
from collections.abc import Iterable
from decimal import Decimal
from functools import cache

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken, v_args

from miner.conditions.syntax import (
    And,
    FieldTest,
    Has,
    Like,
    Node,
    Not,
    OneOf,
    Or,
    Range,
    SizeTest,
    Value,
    tests_in,
)
from miner.errors import BadQuery
from miner.limits import MAX_CONDITION_CHARACTERS, MAX_CONDITION_DEPTH, MAX_CONDITION_TESTS

_KEYWORDS = ("AND", "OR", "NOT", "IN", "BETWEEN", "LIKE", "ESCAPE", "IS", "NULL")
_GRAMMAR = r"""
    ?either: both (_OR both)*
    ?both: term (_AND term)*
    ?term: _NOT term                                          -> negated
         | _OPEN either _CLOSE
         | _HAS value _CLOSE                                  -> has
         | subject OPERATOR value                             -> compared
         | (TEXT | NUMBER) OPERATOR subject                   -> mirrored
         | subject [no] _IN _OPEN value (_COMMA value)* _CLOSE -> listed
         | subject [no] _BETWEEN value _AND value             -> between
         | subject [no] _LIKE TEXT [_ESCAPE TEXT]             -> like
         | subject _IS [no] _NULL                             -> null
    no: _NOT
    ?subject: NAME | QUOTED_NAME | SIZE
    ?value: TEXT | NUMBER | BOOLEAN

    NAME: /[^\W\d]\w*(\.\w+)*/
    QUOTED_NAME: /"([^"]|"")+"/
    TEXT: /'([^']|'')*'/
    NUMBER: /[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)(e[+-]?[0-9]{1,6})?(?![\w.])/i
    BOOLEAN.2: /(true|false)(?![\w.])/i
    OPERATOR: /<=|>=|<>|!=|=|<|>/
    SIZE.2: /size\s*\(\s*\)/i
    _HAS.2: /has\s*\(/i
    _OPEN: "("
    _CLOSE: ")"
    _COMMA: ","
    %ignore /\s+/
""" + "".join(f"_{word}.2: /{word}(?![\\w.])/i\n" for word in _KEYWORDS)

# What an error calls each terminal. The others go without saying beside these.
_DESCRIPTIONS = {
    "NAME": "a field's name",
    "_HAS": "has('item')",
    "SIZE": "size()",
    "NUMBER": "a number",
    "TEXT": "text in single quotes",
    "OPERATOR": "one of = != < <= > >=",
    **{f"_{word}": word for word in _KEYWORDS},
    "_OPEN": "(",
    "_COMMA": "a comma",
    "_CLOSE": ")",
}
_MIRRORED = str.maketrans("<>", "><")
_NESTING = {"_OPEN": 1, "_HAS": 1, "_CLOSE": -1}
_CHARACTERS_SHOWN = 30


class _Mistake(Exception):
    def __init__(self, problem: str, at: int | None) -> None:
        self.problem, self.at = problem, at or 0


def parse(text: str) -> Node:
    """Raises BadQuery."""
    if len(text) > MAX_CONDITION_CHARACTERS:
        raise BadQuery(f"a condition has at most {MAX_CONDITION_CHARACTERS:,} characters")
    try:
        node = _parse(text)
    except _Mistake as mistake:
        rest = text[mistake.at :][:_CHARACTERS_SHOWN]
        place = f"at {rest!r}" if rest else f"at the end of {text[-_CHARACTERS_SHOWN:]!r}"
        raise BadQuery(f"character {mistake.at + 1}, {place}: {mistake.problem}") from None
    if sum(1 for _ in tests_in(node)) > MAX_CONDITION_TESTS:
        raise BadQuery(f"a condition has at most {MAX_CONDITION_TESTS} tests; IN (...) is one")
    return node


def _parse(text: str) -> Node:
    if surrogate := re.search("[\ud800-\udfff]", text):
        raise _Mistake("this is not valid Unicode", surrogate.start())
    parser, depth = _parser().parse_interactive(text), 0
    try:
        for token in parser.iter_parse():
            depth += _NESTING.get(token.type, 0)
            if depth < 0:
                raise _Mistake("this closes no parenthesis", token.start_pos)
            if depth > MAX_CONDITION_DEPTH:
                raise _Mistake(f"parentheses nest over {MAX_CONDITION_DEPTH} deep", token.start_pos)
        node: Node = parser.feed_eof()  # type: ignore[no-untyped-call]
    except (UnexpectedToken, UnexpectedCharacters) as error:
        is_end = isinstance(error, UnexpectedToken) and error.token.type == "$END"
        at = len(text) if is_end else error.pos_in_stream or 0
        if isinstance(error, UnexpectedCharacters) and error.char in "'\"":
            raise _Mistake("this quote is never closed", at) from None
        raise _Mistake(_expectation(parser.accepts()), at) from None  # type: ignore[no-untyped-call]
    return node


def _expectation(terminals: Iterable[str]) -> str:
    expected = set(terminals)
    if "NAME" in expected:
        expected -= {"NUMBER", "TEXT"}
    choices = [words for name, words in _DESCRIPTIONS.items() if name in expected]
    *others, last = choices or ["AND", "OR"]  # none: the condition could have ended here
    return f"expected {', '.join(others)} or {last}" if others else f"expected {last}"


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="either", parser="lalr", transformer=_Builder())


@v_args(inline=True)
class _Builder(Transformer[Token, Node]):
    """Makes a node of each rule of the grammar, as the parser meets it."""

    def either(self, *operands: Node) -> Node:
        return Or(operands)

    def both(self, *operands: Node) -> Node:
        return And(operands)

    def negated(self, operand: Node) -> Node:
        return _negated(operand, True)

    def has(self, item: Token) -> Node:
        return Has(str(item) if item.type == "NUMBER" else str(_value(item)))

    def compared(self, subject: Token, operator: str, literal: Token) -> Node:
        value = _value(literal)
        if operator in ("=", "!=", "<>", "><"):
            return _negated(_test(subject, OneOf(frozenset([value])), literal), operator != "=")
        low, high = (None, value) if "<" in operator else (value, None)
        return _test(subject, Range(low, high, is_inclusive="=" in operator), literal)

    def mirrored(self, literal: Token, operator: str, subject: Token) -> Node:
        return self.compared(subject, operator.translate(_MIRRORED), literal)

    def listed(self, subject: Token, no: object, *literals: Token) -> Node:
        return _negated(_test(subject, OneOf(frozenset(map(_value, literals))), *literals), no)

    def between(self, subject: Token, no: object, low: Token, high: Token) -> Node:
        if (low.type == "NUMBER") != (high.type == "NUMBER"):
            raise _Mistake("BETWEEN takes two numbers or two texts", high.start_pos)
        return _negated(_test(subject, Range(_value(low), _value(high)), low), no)

    def like(self, subject: Token, no: object, pattern: Token, escape: Token | None) -> Node:
        if escape is not None and len(_unquoted(escape)) != 1:
            raise _Mistake("ESCAPE takes one character", escape.start_pos)
        escaped = f"{re.escape(_unquoted(escape))}.|" if escape else ""
        pieces = re.findall(f"{escaped}.", _unquoted(pattern), re.DOTALL)
        wildcards = {"%": "*", "_": "?"}
        like = Like("".join(wildcards.get(piece) or glob.escape(piece[-1]) for piece in pieces))
        return _negated(FieldTest(_field(subject), like), no)

    def null(self, subject: Token, no: object) -> Node:
        return _negated(FieldTest(_field(subject), None), not no)


def _negated(node: Node, is_negated: object) -> Node:
    """Two negations cancel, so only parentheses can make a condition deep."""
    if not is_negated:
        return node
    return node.operand if isinstance(node, Not) else Not(node)


def _test(subject: Token, comparison: OneOf | Range, *literals: Token) -> Node:
    if subject.type == "SIZE" and all(literal.type == "NUMBER" for literal in literals):
        return SizeTest(comparison)
    return FieldTest(_field(subject), comparison)


def _field(subject: Token) -> str:
    if subject.type == "SIZE":
        raise _Mistake("size() can only be compared with numbers", subject.start_pos)
    return _unquoted(subject) if subject.type == "QUOTED_NAME" else str(subject)


def _value(literal: Token) -> Value:
    if literal.type == "NUMBER":
        return Decimal(literal)
    return _unquoted(literal) if literal.type == "TEXT" else literal.lower()


def _unquoted(token: Token) -> str:
    quote = token[0]
    return token[1:-1].replace(2 * quote, quote)
