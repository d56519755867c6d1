"""The table of commands, and usage errors as one line."""

from collections.abc import Sequence
from importlib.metadata import version

from cyclopts import App, CycloptsError, Parameter, Token, UnknownOptionError
from pydantic import ValidationError

from consumer.commands.options import describe_options
from consumer.errors import BadSettings

# Each is imported only when it runs, and none imports numba before it has to.
COMMANDS = {
    "demo": "Run everything on an embedded broker, with a live view.",
    "worker": "Mine the input topic: run the schedule and answer requests.",
    "request": "Ask the worker a query, and print its answer.",
    "watch": "Follow the results on the output topic.",
    "schedule": "Have the running worker repeat a query.",
    "unschedule": "Remove a schedule that was added so.",
    "serve": "Serve the page and the HTTP interface, for a worker or for files.",
    "feed": "Send a file's baskets to the input topic.",
    "check": "Check the settings, broker and topics, and show the baskets that would be read.",
    "mine": "Mine a file, whole or window by window, with no Kafka.",
    "reset": "Forget the stored window.",
    "shop": "Send the demo's shop to the input topic.",
}


def _unless_off(default: object) -> str | None:
    return str(default) if default else None


app = App(
    name="panemine",
    help="Finds, exactly, which items go together in a sliding window of a Kafka topic.",
    help_format="plaintext",
    version=lambda: version("panemine"),
    default_parameter=Parameter(negative_iterable=(), negative_bool=(), show_default=_unless_off),
    result_action="return_none",
    print_error=False,
    exit_on_error=False,
    suppress_keyboard_interrupt=False,
)
for order, (name, summary) in enumerate(COMMANDS.items()):
    app.command(f"consumer.commands.{name}:{name}", name=name, help=summary, sort_key=order)


def dispatch(arguments: Sequence[str] | None) -> None:
    try:
        app(arguments)
    except CycloptsError as error:
        raise BadSettings(_describe(error)) from None


def _describe(error: CycloptsError) -> str:
    # A misspelt option explains whatever else is wrong, but is reported last if at all.
    unknown = [word for word in error.unused_tokens or () if word.startswith("--")]
    if unknown and error.command_chain:
        options = app[error.command_chain[0]].assemble_argument_collection()
        error = UnknownOptionError(
            token=Token(keyword=unknown[0], source="cli"), argument_collection=options
        )
    if isinstance(cause := error.__cause__ or error.__context__, ValidationError):
        return describe_options(cause)
    error.verbose = False
    return " ".join(str(error).split())
