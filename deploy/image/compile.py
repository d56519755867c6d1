"""Compiles the kernels into the image, which has nowhere to keep those that it compiles later."""

import miner
from consumer.decoding.loading import load_kernels as load_decoders
from consumer.panes.loading import load_stages
from consumer.panes.rules import PaneRules
from consumer.settings import WindowSettings

miner.load_kernels(everything=True)
load_decoders()
for window in (WindowSettings(), WindowSettings(pane_seconds=1, per_key=True)):
    load_stages(PaneRules(window, has_ids=True))
    load_stages(PaneRules(window, gap_seconds=1, has_ids=True))
