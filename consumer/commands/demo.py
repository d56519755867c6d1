"""`panemine demo`."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from consumer.commands import terminal
from consumer.commands.interrupts import until_stopped
from consumer.commands.options import Seconds
from consumer.demo.scenarios import SCENARIOS, ScenarioName
from consumer.errors import Failure

if TYPE_CHECKING:
    from consumer.demo.view import Board

LIVE_EVERY_SECONDS, PLAIN_EVERY_SECONDS = 0.2, 2


def demo(
    scenario: ScenarioName = "shop", *, seconds: Seconds = 45, picture: Path | None = None
) -> None:
    """Run made-up traffic, an embedded broker and the real worker, with a live view and a page.

    Args:
        scenario: A shop whose fashions change, or a service's requests with planted incidents.
        seconds: How long it runs.
        picture: Save the last view here, as SVG.
    """
    from consumer.demo.show import running  # loads numba
    from consumer.serve import serving_worker

    with ExitStack() as stack:
        with terminal.progress() as say:
            say("loading the miner and starting the worker")
            show = stack.enter_context(running(SCENARIOS[scenario]))
        board = show.board
        try:
            address = stack.enter_context(serving_worker(show.settings, port=0))
            board.page = f"In a browser: {address}"
        except Failure as no_page:
            board.page = f"No page: {no_page}"
        with until_stopped(), _showing(board) as refresh:
            while show.traffic.seconds < seconds or not board.is_filled:
                show.step()
                if (left := round(seconds - show.traffic.seconds)) > 0:
                    board.status += f"; {left} s left"
                refresh()
    if picture:
        try:
            picture.write_text(board.as_svg(), "utf-8")
        except OSError as error:
            raise Failure(f"can't write {picture}: {error.strerror}") from None
    terminal.write(f"Done: {board.figures()}.")


@contextmanager
def _showing(board: "Board") -> Iterator[Callable[[], None]]:
    """Gives the function that brings the view up to date."""
    from rich.console import Console
    from rich.live import Live

    console = Console()
    if console.is_terminal and not console.is_dumb_terminal:
        with Live(board, console=console, auto_refresh=False) as live:
            yield _at_most_every(LIVE_EVERY_SECONDS, live.refresh)
        return
    terminal.write("\n".join(board.introduction()))

    def print_lines() -> None:
        terminal.write("\n".join(board.lines()))

    yield _at_most_every(PLAIN_EVERY_SECONDS, print_lines)
    print_lines()


def _at_most_every(seconds: float, action: Callable[[], None]) -> Callable[[], None]:
    due = time.monotonic() + seconds

    def act() -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + seconds
            action()

    return act
