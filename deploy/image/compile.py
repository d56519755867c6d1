"""Compiles the kernels into the image, which has nowhere to keep those that it compiles later."""

import miner
from consumer.decoding.loading import load_kernels as load_decoders
from consumer.panes.loading import load_stages
from consumer.panes.rules import PaneRules
from consumer.settings import WindowSettings
from miner import Query, WindowTree

miner.load_kernels()
load_decoders()
for window in (WindowSettings(), WindowSettings(pane_seconds=1, per_key=True)):
    load_stages(PaneRules(window, has_ids=True))
    load_stages(PaneRules(window, gap_seconds=1, has_ids=True))

tree = WindowTree(panes=2)
for failing in (0, 50):
    items = ([f"a={n % 2}", f"b={n}", "error" if n < failing else "ok"] for n in range(200))
    tree.slide([dict.fromkeys(basket, 1) for basket in items])
for query in (
    Query(kind="maximal", min_count=1),
    Query(kind="frequent", top_k=1, max_length=1),
    Query(kind="causes", recent_panes=1),
    Query(kind="causes", target=("error",), recent_panes=1),
    Query(kind="partners"),
    Query(kind="complete", basket=("error",)),
    Query(kind="utility", min_count=1, top_k=1),
):
    list(tree.mine(query).json_chunks(1 << 20))
