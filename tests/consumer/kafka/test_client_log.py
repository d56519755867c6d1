import logging

from consumer.kafka.client_log import REPEAT_SECONDS, Quieter


def refused(at, client, broker):
    line = (
        f"FAIL [panemine#consumer-{client}] [thrd:{broker}/bootstrap]: {broker}/bootstrap: "
        f"Connect to ipv4#{broker} failed: Connection refused (after {client}ms in state CONNECT)"
    )
    return logging.makeLogRecord({"msg": line, "created": at})


def test_a_failure_is_logged_once_in_a_while_for_each_broker_whichever_client_meets_it():
    records = [
        refused(0, 1, "a:1"),
        refused(1, 2, "a:1"),
        refused(2, 2, "b:1"),
        refused(REPEAT_SECONDS, 1, "a:1"),
    ]
    assert list(map(Quieter().filter, records)) == [True, False, True, True]


def test_other_lines_may_repeat():
    record = logging.makeLogRecord({"msg": "SESSTMOUT [panemine#consumer-1] [thrd:main]: late"})
    assert list(map(Quieter().filter, [record, record])) == [True, True]
