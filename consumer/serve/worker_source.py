"""A worker as the page's source, reached through its control and output topics."""

import logging
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

from confluent_kafka import Consumer, Message

from consumer.client import Client, NoAnswer, PublishedResult, Subscription
from consumer.client.subscription import Assembler
from consumer.errors import Failure, Outage
from consumer.files.catalog import read_catalog
from consumer.kafka.clients import Clients
from consumer.kafka.lookup import NeverRan
from consumer.kafka.scan import SCANNING, earliest_offsets, scan
from consumer.messages import Request
from consumer.serve.source import Facts, Status
from consumer.serve.store import ResultStore
from consumer.settings import Settings
from miner import Cancelled

log = logging.getLogger(__name__)

RETRY_SECONDS = 1.0
QUIET_SECONDS = 2.0  # with no result for this long, ask the broker whether a worker runs
STEP_OFFSETS = 256
HISTORY_BYTES = 32 * 1024 * 1024
SEARCH_BYTES = 1024 * 1024 * 1024
MESSAGE_COST_BYTES = 2048  # a small message takes as long to read as this many bytes of a large one


class WorkerSource:
    """It waits for a broker that is away, and for a worker that has yet to make its topics."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._client = Client(settings)
        self._clients = Clients(settings)
        self._stopping = threading.Event()
        self.results = ResultStore(settings.schedule)
        self.request_bytes = settings.limits.request_bytes
        self.status = Status("starting")
        self.facts = Facts(
            name=settings.name,
            command=["panemine", "request"],
            is_live=True,
            per_key=settings.window.per_key,
            panes=settings.window.panes,
            pane_seconds=settings.window.pane_seconds,
            has_amounts=bool(settings.input.amount),
            has_weights=settings.weights.are_given,
            catalog_columns=_catalog_columns(settings),
        )

    def answer(self, request: Request) -> PublishedResult:
        state, detail = self.status
        if state == "no_broker":  # or each caller would wait to find that out
            raise NoAnswer(state, detail)
        try:
            return self._client.send(request)
        except NeverRan as failure:
            raise NoAnswer("no_worker", str(failure)) from None

    @contextmanager
    def running(self) -> Iterator[None]:
        with self._client, ThreadPoolExecutor(2, "results") as threads:
            threads.submit(self._run, threads)
            try:
                yield
            finally:
                self._stopping.set()

    def _run(self, threads: ThreadPoolExecutor) -> None:
        """Follow the output topic from its end, while another thread reads back from there."""
        results = None
        while not self._stopping.is_set():
            try:
                self._client.connect()
                if results is None:
                    results = self._client.follow()
                    threads.submit(self._read_back, dict(results.starts))
                self._follow(results)
            except NeverRan as failure:
                self._report(Status("no_worker", str(failure)))
            except Outage as failure:
                self._report(Status("no_broker", str(failure)))
            except Failure as failure:
                self._report(Status("failed", str(failure)))
            except Exception as error:
                log.exception("a result could not be taken")
                self.status = Status("failed", repr(error))
            self._stopping.wait(RETRY_SECONDS)
        if results:
            results.close()

    def _report(self, status: Status) -> None:
        if status != self.status:
            log.warning("%s", status.detail)
        self.status = status

    def _follow(self, results: Subscription) -> None:
        next_look = 0.0
        while not self._stopping.is_set():
            if (result := results.poll()) is not None:
                self.results.add(result)
                self.status = Status("running")
            elif time.monotonic() < next_look:
                continue
            elif not results.is_connected:
                self._report(Status("no_broker", f"the broker at {self._clients.servers} is away"))
            else:
                is_absent = self._client.has_worker() is False
                self.status = Status("no_worker" if is_absent else "running")
            next_look = time.monotonic() + QUIET_SECONDS

    def _read_back(self, ends: Mapping[int, int]) -> None:
        """Take the results before `ends`: the latest ones, and further back for a rare schedule."""
        assembler, read, missing = Assembler(), 0, set[bytes]()
        reader = self._clients.reader(**SCANNING)
        try:
            with closing(reader), suppress(Cancelled):
                for message in self._backwards(reader, ends):
                    read += len(message) + MESSAGE_COST_BYTES
                    if read > HISTORY_BYTES:
                        missing = {id.encode() for id in self.results.missing()}
                        if not missing or read > SEARCH_BYTES:
                            return
                    is_wanted = not missing or message.key() in missing
                    if is_wanted and (result := assembler.add(message)) is not None:
                        self.results.add_earlier(result)
        except Failure as failure:
            log.warning("earlier results are not shown: %s", failure)

    def _backwards(self, reader: Consumer, ends: Mapping[int, int]) -> Iterator[Message]:
        """Each partition's messages, newest first."""
        topic = self.settings.output_topic
        starts = earliest_offsets(reader, topic, ends)
        while any(ends[partition] > start for partition, start in starts.items()):
            spans = {
                at: range(max(starts[at], end - STEP_OFFSETS), end) for at, end in ends.items()
            }
            yield from reversed(list(scan(reader, topic, spans, self._stopping)))
            ends = {partition: span.start for partition, span in spans.items()}


def _catalog_columns(settings: Settings) -> list[str]:
    """The worker's catalog may be on another machine."""
    try:
        return list(read_catalog(settings.catalog) or ())
    except Failure as failure:
        log.warning("the page won't offer to group items: %s", failure)
        return []
