"""The question put to a window: one shape for Python, requests, schedules and commands."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    field_validator,
    model_validator,
)

from miner.conditions.condition import Condition
from miner.limits import MAX_BASKET_ITEMS, MAX_CONDITION_TESTS, MAX_ITEM_BYTES
from miner.times import Moment, with_zone

Kind = Literal[
    "weighted",
    "closed",
    "frequent",
    "maximal",
    "rules",
    "contrast",
    "causes",
    "partners",
    "complete",
    "utility",
]

TWO_SIDED_MAX_LENGTH = 4
MAX_EXAMPLES = 100

_DEFAULT_TOP_K: dict[Kind, int] = {"causes": 5, "complete": 10}
_COUNT_THRESHOLDS = ("min_count", "min_support")
_WEIGHTED_THRESHOLDS = ("min_weighted_count", "min_weighted_support")
_SHAPE = ("min_length", "max_length", "include")
_SIDES = ("target", "target_where", "baseline_where", "recent_panes")
# The fields that only some kinds take. A kind's two thresholds come first.
_FIELDS_OF_KIND: dict[Kind, tuple[str, ...]] = {
    "weighted": (*_WEIGHTED_THRESHOLDS, *_SHAPE),
    "closed": (*_COUNT_THRESHOLDS, *_SHAPE),
    "frequent": (*_COUNT_THRESHOLDS, *_SHAPE),
    "maximal": (*_COUNT_THRESHOLDS, *_SHAPE),
    "rules": (
        *_COUNT_THRESHOLDS,
        *_SHAPE,
        "min_confidence",
        "min_lift",
        "min_improvement",
        "consequents",
    ),
    "contrast": (*_COUNT_THRESHOLDS, *_SHAPE, *_SIDES, "direction"),
    "causes": (*_COUNT_THRESHOLDS, "max_length", *_SIDES),
    "partners": (*_COUNT_THRESHOLDS, "per_item"),
    "complete": (*_COUNT_THRESHOLDS, "basket"),
    "utility": (*_COUNT_THRESHOLDS, *_SHAPE, "min_utility"),
}
_KIND_FIELDS = sorted({field for fields in _FIELDS_OF_KIND.values() for field in fields})


def _integer_as_text(value: object) -> object:
    return str(value) if type(value) is int else value


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("expected a number, not true or false")
    return value


Item = Annotated[
    str,
    StringConstraints(strict=True, min_length=1, max_length=MAX_ITEM_BYTES),
    BeforeValidator(_integer_as_text),
]
Items = Annotated[tuple[Item, ...], Field(max_length=MAX_BASKET_ITEMS)]
Whole = Annotated[int, Field(ge=1, le=10**15), BeforeValidator(_not_boolean)]
Number = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_not_boolean)]
ConditionText = Annotated[str, AfterValidator(lambda text: Condition(text).text)]
Time = Annotated[Moment, AfterValidator(with_zone)]


class Query(BaseModel):
    """What to mine. Thresholds are inclusive, and exact for the decimals as typed."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Kind = Field(description="Which patterns to find.")
    min_count: Whole | None = Field(None, description="The threshold, as a number of baskets.")
    min_support: Number | None = Field(
        None, gt=0, description="The threshold, as a fraction of the baskets, in (0, 1]."
    )
    min_weighted_count: Number | None = Field(
        None, gt=0, description="For weighted: the least count x weight."
    )
    min_weighted_support: Number | None = Field(
        None, gt=0, description="For weighted: the least support x weight."
    )
    top_k: Whole | None = Field(
        None, description="Keep the best k. Weighted, closed and frequent then need no threshold."
    )
    min_length: Whole = Field(1, description="The fewest items in a pattern.")
    max_length: Whole | None = Field(
        None,
        description="The most items in a pattern. Default: no limit, or 4 for contrast and causes.",
    )
    include: Items = Field((), description="Every pattern contains all of these items.")
    exclude: Items = Field((), description="Take these items out of the baskets before mining.")
    exclude_fields: Items = Field(
        (), max_length=MAX_CONDITION_TESTS, description="Take out every item of these fields."
    )
    where: ConditionText | None = Field(
        None, description="Mine only the baskets that meet this condition, as in SQL's WHERE."
    )
    last_panes: Whole | None = Field(None, description="Mine only this many of the newest panes.")
    since: Time | None = Field(
        None, description="Mine only the panes that end after this time. Default zone: UTC."
    )
    until: Time | None = Field(None, description="Mine only the panes that start before this time.")
    by: Item | None = Field(
        None, description="Replace each item by this column of the catalog before mining."
    )
    examples: Whole | None = Field(
        None, le=MAX_EXAMPLES, description="Give up to this many whole baskets with each pattern."
    )
    min_confidence: Number | None = Field(
        None, ge=0, le=1, description="For rules: the least confidence, in [0, 1]."
    )
    min_lift: Number | None = Field(None, ge=0, description="For rules: the least lift.")
    min_improvement: Number | None = Field(
        None,
        ge=0,
        le=1,
        description="For rules: confidence must exceed every simpler rule's by more than this.",
    )
    consequents: Items = Field((), description="For rules: only these items are consequents.")
    target: Items = Field(
        (), description="For contrast and causes: the baskets that hold all these items."
    )
    target_where: ConditionText | None = Field(
        None, description="For contrast and causes: the baskets that meet this condition."
    )
    baseline_where: ConditionText | None = Field(
        None, description="Compare the target with only the other baskets that meet this."
    )
    recent_panes: Whole | None = Field(
        None, description="For contrast and causes: this many newest panes, against the rest."
    )
    direction: Literal["rising", "falling"] | None = Field(
        None, description="For contrast: more common in the target (the default), or less."
    )
    per_item: Whole | None = Field(
        None, description="For partners: how many for each item. Default: 5."
    )
    basket: Items = Field((), description="For complete: the items that are in the basket.")
    min_utility: Number | None = Field(None, description="For utility: the least utility.")
    max_patterns: Whole = Field(1_000_000, description="Fail if the answer is larger than this.")
    timeout_seconds: Number = Field(30.0, gt=0, description="Fail if mining takes longer.")

    @property
    def longest(self) -> int | None:
        """`max_length`, or the kind's default for it."""
        if self.max_length is None and self.takes("target"):
            return TWO_SIDED_MAX_LENGTH
        return self.max_length

    @property
    def limit(self) -> int | None:
        """`top_k`, or the kind's default for it."""
        return self.top_k or _DEFAULT_TOP_K.get(self.kind)

    def takes(self, field: str) -> bool:
        """Whether the field applies to this kind of query."""
        return field not in _KIND_FIELDS or field in _FIELDS_OF_KIND[self.kind]

    @field_validator("min_support")
    @classmethod
    def _support_is_a_fraction(cls, value: float | None) -> float | None:
        if value is not None and value > 1:
            raise ValueError(
                f"min_support is a fraction in (0, 1]; for {value:g} baskets, use min_count"
            )
        return value

    @model_validator(mode="after")
    def _fields_agree(self) -> Self:
        self._check_fields_apply()
        self._check_threshold()
        self._check_lengths()
        self._check_items_differ()
        if self.takes("target"):
            self._check_sides()
        if self.since and self.until and self.since >= self.until:
            raise ValueError("since must be before until")
        return self

    def _given(self, fields: Sequence[str]) -> list[str]:
        defaults = Query.model_fields
        return [field for field in fields if getattr(self, field) != defaults[field].default]

    def _check_fields_apply(self) -> None:
        allowed = _FIELDS_OF_KIND[self.kind]
        for field in self._given(_KIND_FIELDS):
            if field not in allowed:
                raise ValueError(
                    f"{field} does not apply to kind {self.kind}, which takes {', '.join(allowed)}"
                )

    def _check_threshold(self) -> None:
        absolute, relative = _FIELDS_OF_KIND[self.kind][:2]
        given = self._given((absolute, relative))
        if len(given) == 2:
            raise ValueError(f"give {absolute} or {relative}, not both")
        if given or self.kind in ("causes", "partners", "complete"):
            return
        if self.kind not in ("weighted", "closed", "frequent"):
            raise ValueError(f"kind {self.kind} needs {absolute} or {relative}")
        if self.top_k is None:
            raise ValueError(f"kind {self.kind} needs {absolute}, {relative} or top_k")

    def _check_lengths(self) -> None:
        if self.longest is not None and self.min_length > self.longest:
            raise ValueError(f"min_length {self.min_length} is above max_length {self.longest}")

    def _check_items_differ(self) -> None:
        pairs = [("include", "exclude"), ("include", "target"), ("target", "exclude")]
        for first, second in [*pairs, ("consequents", "exclude")]:
            if shared := set(getattr(self, first)) & set(getattr(self, second)):
                raise ValueError(f"{min(shared)!r} is in both {first} and {second}")

    def _check_sides(self) -> None:
        if self.target and self.target_where:
            raise ValueError("give target or target_where, not both")
        sides = len(self._given(("target", "target_where", "recent_panes")))
        if self.kind == "contrast" and sides != 1:
            raise ValueError("kind contrast needs one of target, target_where and recent_panes")
        if not sides:
            raise ValueError(f"kind {self.kind} needs target, target_where or recent_panes")
        if self.recent_panes and self.last_panes and self.recent_panes >= self.last_panes:
            raise ValueError("recent_panes must be below last_panes, to leave a baseline")
