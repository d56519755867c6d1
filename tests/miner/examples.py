"""The two papers' example streams, in a notation where each letter is an item."""


def panes(text):
    """`"ab c | d"` is a pane of two baskets, then a pane of one."""
    return [[list(basket) for basket in pane.split()] for pane in text.split("|")]


def patterns(text):
    """`"ab:2 c:1"` is two patterns with their counts."""
    pairs = (pattern.split(":") for pattern in text.split())
    return [(tuple(items), int(count)) for items, count in pairs]


# Agrees with every count in the worked example of Ahmed et al. (2009).
WFPMDS_PANES = panes("abcdgh aef | befgh abd | abdg abcdg | ae abcg")
WFPMDS_WEIGHTS = {"a": 0.6, "b": 0.5, "c": 0.2, "d": 0.35, "e": 0.45, "f": 0.3, "g": 0.4, "h": 0.38}

# Table 1 of Rehman and Shahbaz (2013).
FPS_PANES = panes("abdefgj abcdfhi bdefgij | acehi abcdhj bcdfghij | abcdefg bdegij bcdfij")
