"""A made-up grocery whose customers change their habits as time goes by."""

import random
from itertools import accumulate
from typing import NamedTuple

PRICES = {
    "apples": 2.4,
    "bacon": 3.9,
    "bagels": 2.6,
    "bananas": 1.1,
    "basil": 1.3,
    "beer": 8.5,
    "bread": 1.8,
    "brie": 4.6,
    "buns": 1.6,
    "burgers": 5.8,
    "butter": 2.7,
    "charcoal": 7.9,
    "chocolate": 2.2,
    "coffee": 6.4,
    "cola": 1.9,
    "crackers": 1.7,
    "crisps": 1.5,
    "eggs": 2.9,
    "flour": 1.2,
    "grapes": 2.8,
    "honey": 4.2,
    "ice cream": 3.8,
    "jam": 2.3,
    "juice": 2.5,
    "ketchup": 2.1,
    "lemons": 0.9,
    "milk": 1.3,
    "nappies": 9.6,
    "olive oil": 7.2,
    "onions": 0.8,
    "parmesan": 4.9,
    "pasta": 1.1,
    "pizza": 4.4,
    "popcorn": 1.4,
    "rice": 1.6,
    "salmon": 8.8,
    "sugar": 1.0,
    "tea": 2.9,
    "tissues": 1.5,
    "tomatoes": 1.7,
    "wine": 9.9,
    "wipes": 1.9,
    "yogurt": 1.2,
}


class Habit(NamedTuple):
    name: str
    products: tuple[str, ...]


# Each is in fashion for a while, in turn, and is rare at other times.
FASHIONS = (
    Habit("breakfast", ("coffee", "bagels", "juice", "jam")),
    Habit("barbecue", ("burgers", "buns", "charcoal", "beer")),
    Habit("film night", ("pizza", "popcorn", "cola", "ice cream")),
    Habit("baking", ("flour", "sugar", "butter", "eggs")),
    Habit("a cold going round", ("tea", "honey", "lemons", "tissues")),
)
STEADY = (
    Habit("staples", ("bread", "milk", "bananas")),
    Habit("pasta", ("pasta", "tomatoes", "basil", "parmesan")),
    Habit("cheese board", ("wine", "brie", "crackers", "grapes")),
    Habit("baby", ("nappies", "wipes")),
)
STEADY_SHARES = (26, 14, 10, 8)
FASHION_SHARE, OUT_OF_FASHION_SHARE = 32, 2
FASHION_SECONDS = 8
CHANCE_OF_EACH_PRODUCT = 0.75


class Shop:
    """Each customer comes with one habit, forgets some of its products, and adds a few others."""

    def __init__(self, seed: int = 0) -> None:
        self._random = random.Random(seed)
        self._products = list(PRICES)
        self._cheap_first = list(accumulate(1 / price for price in PRICES.values()))

    def baskets(self, count: int, seconds: float) -> list[list[str]]:
        """`count` baskets, as customers fill them `seconds` after opening."""
        fashion = fashion_at(seconds)
        shares = [FASHION_SHARE if habit is fashion else OUT_OF_FASHION_SHARE for habit in FASHIONS]
        habits = self._random.choices(STEADY + FASHIONS, [*STEADY_SHARES, *shares], k=count)
        return [self._basket(habit) for habit in habits]

    def status(self, seconds: float) -> str:
        return f"in fashion: {fashion_at(seconds).name}"

    def _basket(self, habit: Habit) -> list[str]:
        chance = self._random
        planned = [item for item in habit.products if chance.random() < CHANCE_OF_EACH_PRODUCT]
        extra = chance.choices(
            self._products, cum_weights=self._cheap_first, k=chance.randint(1, 3)
        )
        return list(dict.fromkeys(planned + extra))


def fashion_at(seconds: float) -> Habit:
    return FASHIONS[int(seconds // FASHION_SECONDS) % len(FASHIONS)]
