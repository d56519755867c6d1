"""`panemine demo`."""

from pathlib import Path

from consumer.commands.options import Seconds


def demo(*, seconds: Seconds = 45, picture: Path | None = None) -> None:
    """Run a shop, an embedded broker and the real worker, with a live view. It ends by itself.

    Args:
        seconds: How long the shop stays open.
        picture: Save the last view here, as SVG.
    """
    from consumer.demo.show import run  # loads numba

    run(seconds, picture)
