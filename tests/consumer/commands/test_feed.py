import json
import subprocess
import tomllib

import pytest

from consumer.decoding.decoder import Decoder
from consumer.kafka.partitioners import partition_of
from consumer.settings import load_settings
from miner import unpack
from tests.support.manual import topic_shapes
from tests.support.processes import PANEMINE, wait_for
from tests.support.registry import AVRO_ID, JSON_ID, Registry

COLUMNS = ("--basket-column", "order", "--item-column", "sku")


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return write


def read_back(site):
    decoder = Decoder(load_settings(site.config).input, site.input)
    return decoder.decode([message.value() for message in site.everything(site.input)])


@pytest.mark.parametrize("shape", topic_shapes(), ids=lambda shape: shape.name)
def test_the_same_settings_read_back_what_was_fed(shape, deploy, write):
    reads = tomllib.loads(shape.settings)["input"]
    field = "host" if "host" in reads.get("fields", ()) else "flags"
    baskets = [{"status=500", f'{field}=say "é"', f"{field}=\\"}, {"status=007"}]
    rows, options = f'status=500,"{field}=say ""é""",{field}=\\\nstatus=007\n', ()
    if "amount" in reads:
        rows = 'order,sku,n\n1,status=500,1\n1,"flags=say ""é""",2\n1,flags=\\,3\n2,status=007,4\n'
        options = (*COLUMNS, "--amount-column", "n")
    with Registry(newest=AVRO_ID if shape.format == "avro" else JSON_ID) as registry:
        site = deploy(
            **tomllib.loads(shape.settings.replace("http://localhost:8081", registry.url))
        )
        outcome = site.run("feed", write("a.csv", rows), *options)
        assert outcome == (0, f"Sent 2 messages to {site.input}.\n", "")
        decoded = read_back(site)
    assert [set(unpack(basket)) for basket in decoded.baskets.tolist()] == baskets
    assert decoded.basket_ids is None or len(set(decoded.basket_ids.tolist())) == 2


def test_json_lines_go_as_they_are(deploy, write):
    site = deploy(input={"items": "skus", "where": {"kind": "sale"}})
    lines = ['{"kind": "sale",  "skus": [1]}', '{"kind": "refund", "skus": [2]}']
    site.run("feed", write("a.jsonl", "\r\n".join(lines)))
    assert [message.value().decode() for message in site.everything(site.input)] == lines


@pytest.mark.parametrize("partitioner", ["murmur2_random", "consistent_random"])
def test_keys_go_where_the_worker_expects_them(deploy, write, partitioner):
    site = deploy(3, window={"per_key": True, "partitioner": partitioner})
    data = write("a.csv", "store,order,sku\n" + "".join(f"s{n},1,tea\n" for n in range(20)))
    assert "pass --key or --key-column" in site.run("feed", data, *COLUMNS).refusal(2)
    site.run("feed", data, *COLUMNS, "--key-column", "store")
    placed = {
        message.key().decode(): message.partition() for message in site.everything(site.input)
    }
    assert placed == {f"s{n}": partition_of(f"s{n}", partitioner, 3) for n in range(20)}


def test_line_items_keep_their_ids_and_times(deploy, write):
    site = deploy(input={"items": "sku", "basket_id": "key", "basket_gap_seconds": 5})
    data = write("a.csv", "order,sku,at\n7,tea,10\n8,jam,11\n7,honey,12\n")
    site.run("feed", data, *COLUMNS, "--time-column", "at", "--time-unit", "s")
    assert [(m.key(), m.value(), m.timestamp()[1]) for m in site.everything(site.input)] == [
        (b"7", b'{"sku":"tea"}', 10_000),
        (b"8", b'{"sku":"jam"}', 11_000),
        (b"7", b'{"sku":"honey"}', 12_000),
    ]


def test_a_bad_line_sends_nothing(deploy, write):
    site = deploy()
    refusal = site.run("feed", write("a.jsonl", '["a"]\n' * 20_000 + "[1.5]\n")).refusal(1)
    assert "line 20001" in refusal
    assert site.everything(site.input) == []


def test_a_basket_that_would_come_back_changed_is_refused(deploy, write):
    site = deploy(input={"fields": ["status"]})
    refusal = site.run("feed", write("a.dat", "status=1\nstatus=2 tea\n")).refusal(1)
    assert (
        "line 2: [input] would read the basket ['status=2', 'tea'] back as ['status=2']" in refusal
    )


def test_an_undelivered_message_is_a_failure(deploy, kafka, write):
    site = deploy(partitions=0)
    kafka.create_topic(site.input, max_message_bytes=200)
    refusal = site.run("feed", write("a.dat", "x" * 500)).refusal(1)
    assert "too large" in refusal
    assert "0 messages got through" in refusal


def test_a_pipe_is_sent_as_it_arrives(deploy):
    site = deploy()
    command = [PANEMINE, "feed", "--config", site.config, "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0) as feed:
        feed.stdin.write(b"tea honey\n")
        [message] = wait_for(lambda: site.messages(site.input))
    assert (message.value(), feed.returncode) == (b'{"items":["tea","honey"]}', 0)


@pytest.mark.parametrize("command", [("feed", __file__), ("shop",), ("check",)])
def test_a_missing_topic_is_named_and_not_created(deploy, kafka, command):
    site = deploy(partitions=0)
    assert f"the input topic {site.input} doesn't exist" in site.run(*command).refusal(1)
    assert site.input not in kafka.admin.list_topics(timeout=30).topics


def test_the_shop_fits_the_settings(deploy):
    site = deploy(input={"items": "$.lines[*].sku"}, window={"per_key": True})
    assert site.run("shop", "--rate", 500, "--seconds", 0.3).status == 0
    assert len(read_back(site).baskets) > 50
    assert read_back(site).sound.all()
    assert len({message.key() for message in site.everything(site.input)}) == 4


def test_orders_go_with_their_ids_and_amounts(deploy, write):
    shape = {"items": "$.lines[*].sku", "amount": ["$.lines[*].paid"], "id": "key"}
    site = deploy(input=shape)
    days = [
        write("a.csv", "order,sku,n,price\n7,tea,3,0.1\n8,jam,-1,2\n"),
        write("b.csv", "order,sku,n,price\n7,rye,1,5\n"),
    ]
    amounts = ("--amount-column", "n", "--amount-column", "price")
    site.run("feed", *days, *COLUMNS, *amounts, "--input-where", "n > 0")
    assert [(m.key(), json.loads(m.value())) for m in site.everything(site.input)] == [
        (b"7", {"lines": [{"sku": "tea", "paid": 0.3}, {"sku": "rye", "paid": 5}]})
    ]
    assert "pass --amount-column" in site.run("feed", *days, *COLUMNS).refusal(2)
    assert "needs input.amount" in deploy().run("feed", *days, *COLUMNS, *amounts).refusal(2)


def test_line_items_go_with_ids_of_their_own(deploy, write):
    site = deploy(input={"items": "sku", "basket_id": "order", "basket_gap_seconds": 5, "id": "n"})
    site.run(
        "feed", write("a.csv", "n,order,sku\n1,7,tea\n2,7,jam\n"), *COLUMNS, "--id-column", "n"
    )
    assert [json.loads(m.value()) for m in site.everything(site.input)] == [
        {"sku": "tea", "order": "7", "n": "1"},
        {"sku": "jam", "order": "7", "n": "2"},
    ]


def test_a_line_of_many_records_is_one_message(deploy, write):
    site = deploy(input={"records": "$[*]", "fields": ["a"]})
    site.run("feed", write("a.jsonl", line := '[{"a": 1}, {"a": 2}]'))
    assert [message.value().decode() for message in site.everything(site.input)] == [line]


@pytest.mark.parametrize(
    "shape", [{"id": "order"}, {"basket_id": "order", "basket_gap_seconds": 5}]
)
def test_the_records_of_one_order_share_a_partition(deploy, write, shape):
    site = deploy(3, input={"items": "sku", **shape})
    lines = [json.dumps({"order": f"o{n % 20}", "sku": f"s{n}"}) for n in range(60)]
    site.run("feed", write("a.jsonl", "\n".join(lines)))
    placed = {(json.loads(m.value())["order"], m.partition()) for m in site.everything(site.input)}
    assert placed == {(f"o{n}", partition_of(f"o{n}", "murmur2_random", 3)) for n in range(20)}
