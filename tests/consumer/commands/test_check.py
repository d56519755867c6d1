from tests.support.commands import Site

ORDER = b'{"line_items": [{"sku": "tea\\u001b[2J"}], "note": "hunter2"}'


def test_a_wrong_path_fails_with_the_fields_that_are_there(kafka, tmp_path):
    tables = 'input.items = "$.lines[*].sku"\nkafka.ssl.key.password = "hunter2"'
    site = Site(kafka, tmp_path, tables)
    site.produce([ORDER, b"\xff\x1b[2J", None])
    outcome = site.run("check")
    assert "the fields found are: $.line_items[*].sku, $.note" in outcome.refusal(1)
    for shown in ("skipped: empty", "dead letter: not JSON", "skipped: tombstone"):
        assert f"->  {shown}" in outcome.out
    assert "\x1b" not in outcome.out
    assert "hunter2" not in outcome.out


def test_it_changes_nothing(kafka, tmp_path):
    site = Site(kafka, tmp_path, 'input.items = "$.line_items[*].sku"', partitions=3)
    site.produce([ORDER] * 4)
    assert "4 of the newest 4 gave a basket" in site.run("check").out
    topics = kafka.admin.list_topics(timeout=30).topics
    assert [topic for topic in topics if topic.startswith(site.name)] == [site.topic]
    assert site.name not in [g.group_id for g in kafka.admin.list_consumer_groups().result().valid]


def test_keys_on_other_partitions_name_the_partitioner(kafka, tmp_path):
    site = Site(kafka, tmp_path, "window.per_key = true", partitions=3)
    site.produce([b'["tea"]'] * 30, keys=[f"store-{number}" for number in range(30)])
    assert "set window.partitioner to consistent_random" in site.run("check").refusal(1)


def test_a_changelog_that_is_not_compacted_fails(kafka, tmp_path):
    site = Site(kafka, tmp_path)
    kafka.create_topic(f"{site.name}.changelog")
    assert "cleanup.policy is delete, and must be compact" in site.run("check").refusal(1)


def test_coverage_counts_live_weights(kafka, tmp_path, monkeypatch):
    site = Site(kafka, tmp_path)
    prices = f"{site.name}.prices"
    monkeypatch.setenv("PANEMINE_WEIGHTS__TOPIC", prices)
    kafka.create_topic(prices, cleanup_policy="compact")
    site.produce([b'["tea", "jam"]'])
    site.produce([b"2", b"3", None], keys=["TEA", "jam", "jam"], topic=prices)
    assert "covering 0 of the 2 seen" in site.run("check").refusal(1)
    site.produce([b"2"], keys=["tea"], topic=prices)
    outcome = site.run("check")
    assert "covering 1 of the 2 seen. The rest are left out, most often jam" in outcome.out
    assert outcome.status == 0
