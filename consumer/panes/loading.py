"""Loads the stages' kernels ahead of their first use."""

import numpy as np

from consumer.batches.batch import Batch
from consumer.batches.texts import Texts
from consumer.panes.builder import PaneBuilder
from consumer.panes.rules import PaneRules


def load_stages(rules: PaneRules) -> None:
    """Pass a record and its replacement through the stages that these rules call for."""
    builder, name = PaneBuilder(rules, {}), Texts.of([b"a"])
    builder.add_partition(0, 0)
    for items in (b"a\t", b"b\t"):
        columns = {"keys": name if rules.window.per_key else None, "basket_ids": name, "ids": name}
        builder.read(Batch.of(Texts.of([items]), times=np.zeros(1, np.int64), **columns), now=0)
        builder.checkpoint()
    builder.finish(seal_unfilled=True)
