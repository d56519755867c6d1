import pytest

ORDER = b'{"line_items": [{"sku": "tea\\u001b[2J"}], "note": "hunter2"}'


def test_a_wrong_path_fails_with_the_fields_that_are_there(deploy):
    site = deploy(input={"items": "$.lines[*].sku"}, kafka={"ssl.key.password": "hunter2"})
    site.send([ORDER, b"\xff\x1b[2J", None])
    outcome = site.run("check")
    assert "the fields found are: $.line_items[*].sku, $.note" in outcome.refusal(1)
    for shown in ("skipped: empty", "dead letter: not JSON", "skipped: tombstone"):
        assert f"->  {shown}" in outcome.out
    assert "\x1b" not in outcome.out
    assert "hunter2" not in outcome.out


def test_it_changes_nothing(deploy, kafka):
    site = deploy(3, input={"items": "$.line_items[*].sku"})
    site.send([ORDER] * 4)
    assert "4 of the newest 4 gave a basket" in site.run("check").out
    topics = kafka.admin.list_topics(timeout=30).topics
    assert [topic for topic in topics if topic.startswith(site.name)] == [site.input]
    assert site.name not in [g.group_id for g in kafka.admin.list_consumer_groups().result().valid]


def test_keys_on_other_partitions_name_the_partitioner(deploy):
    site = deploy(3, window={"per_key": True})
    site.producer = site.new_producer(partitioner="consistent_random")
    site.send([b'["tea"]'] * 30, keys=[f"store-{number}" for number in range(30)])
    assert "set window.partitioner to consistent_random" in site.run("check").refusal(1)


@pytest.mark.parametrize("topic", ["changelog", "weights", "table"])
def test_a_topic_that_must_be_compacted_and_is_not_fails(deploy, kafka, topic):
    site = deploy()
    schedule = {"id": "p", "every_panes": 1, "query": {"kind": "partners"}}
    site.configure(
        weights={"topic": f"{site.name}.weights"},
        schedule=[schedule | {"table": f"{site.name}.table"}],
    )
    kafka.create_topic(f"{site.name}.{topic}")
    assert f"{site.name}.{topic} has cleanup.policy=delete" in site.run("check").refusal(1)


def test_coverage_counts_live_weights(deploy, kafka, monkeypatch):
    site = deploy()
    prices = f"{site.name}.prices"
    monkeypatch.setenv("PANEMINE_WEIGHTS__TOPIC", prices)
    kafka.create_topic(prices, cleanup_policy="compact")
    site.send([b'["tea", "jam"]'])
    site.send([b"2", b"3", None], keys=["TEA", "jam", "jam"], topic=prices)
    assert "covering 0 of the 2 seen" in site.run("check").refusal(1)
    site.send([b"2"], keys=["tea"], topic=prices)
    outcome = site.run("check")
    assert "covering 1 of the 2 seen. The rest are left out, most often jam" in outcome.out
    assert outcome.status == 0


def test_settings_that_the_stored_window_refuses_fail(deploy):
    site = deploy(window={"pane_baskets": 1})
    site.send([["tea"]])
    with site.running():
        site.answer_at(1, "--kind", "closed", "--top-k", 1)
    assert site.run("check").status == 0
    site.configure(window={"pane_baskets": 2})
    assert "window.pane_baskets was 1 and is now 2" in site.run("check").refusal(1)


def test_a_field_that_never_matches_and_a_merged_batch_are_noted(deploy):
    site = deploy(input={"fields": ["$[*].host", "$[*].stauts"]})
    site.send([[{"host": "a", "status": 200}] * 2])
    shown = " ".join(site.run("check").out.split())
    assert "no record has fields $[*].stauts. The fields found are: $[*].host, $[*].status" in shown
    assert 'set input.records = "$[*]"' in shown


def test_each_record_of_a_message_is_shown_alone(deploy):
    site = deploy(input={"records": "$[*]", "id": "id"})
    site.send([[{"id": 1, "items": ["tea"]}, {"id": 2, "items": []}]])
    shown = " ".join(site.run("check").out.split())
    assert '0@0 {"id":1,"items":["tea"]} -> basket record 1: tea' in shown
    assert '0@0 {"id":2,"items":[]} -> deletion record 2' in shown


def test_the_catalog_is_checked_as_the_worker_would(deploy, tmp_path):
    products = tmp_path / "products.csv"
    query = {"kind": "closed", "top_k": 1, "by": "aisle"}
    site = deploy(
        catalog={"file": str(products)}, schedule=[{"id": "top", "every_panes": 1, "query": query}]
    )
    site.send([["tea", "jam"]])
    assert "can't read" in site.run("check").refusal(2)
    products.write_text("item,name\ntea,Green tea\n")
    assert "needs the catalog column 'aisle'" in site.run("check").refusal(2)
    products.write_text("item,aisle\nTEA,drinks\n")
    assert "catalog: 1 item, covering 0 of the 2 seen" in site.run("check").refusal(1)
    products.write_text("item,aisle\ntea,drinks\n")
    outcome = site.run("check")
    assert (outcome.status, "catalog: 1 item, covering 1 of the 2" in outcome.out) == (0, True)
