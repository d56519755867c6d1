"""The sizes past which input is refused. Each is set well above real use."""

MAX_BASKET_ITEMS = 10_000
MAX_ITEM_BYTES = 1_024
MAX_WINDOW_BASKETS = 2**31 - 1
