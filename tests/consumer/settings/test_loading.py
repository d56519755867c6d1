import pytest

from consumer.errors import BadSettings
from consumer.settings import InputSettings, load_settings

LEAST = 'name = "shop"\ntopics.input = "baskets"\n'
SCHEDULE = '[[schedule]]\nid = "top"\nevery_panes = 1\nquery = { kind = "closed", top_k = 3 }\n'


@pytest.fixture
def load(tmp_path, monkeypatch):
    def load(text=LEAST, **variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"PANEMINE_{name}", value)
        path = tmp_path / "shop.toml"
        path.write_bytes(text.encode() if isinstance(text, str) else text or b"")
        return load_settings(path if text else None)

    return load


@pytest.mark.parametrize("key", ['"sasl.oauthbearer.client.id"', "sasl.oauthbearer.client.id"])
def test_dotted_keys_work_quoted_or_bare(load, key):
    assert load(f'{LEAST}[kafka]\n{key} = "me"').kafka == {"sasl.oauthbearer.client.id": "me"}


def test_a_file_from_notepad_loads(load):
    assert load("\ufeff" + LEAST.replace("\n", "\r\n")) == load()


def test_relative_paths_start_at_the_file(load, tmp_path):
    settings = load(f'{LEAST}weights.file = "prices.csv"\nkafka.ssl.ca.location = "tls/ca.pem"')
    assert settings.weights.file == tmp_path / "prices.csv"
    assert settings.kafka["ssl.ca.location"] == str(tmp_path / "tls/ca.pem")
    assert load(f'{LEAST}kafka.ssl.ca.location = "probe"').kafka["ssl.ca.location"] == "probe"


def test_variables_override_any_setting(load):
    settings = load(
        f'{LEAST}kafka.sasl.password = "old"\nwindow.panes = 2\n{SCHEDULE}',
        NAME="007",
        KAFKA__SASL_PASSWORD="[1.50]",
        KAFKA__LOG_LEVEL="3",
        KAFKA_BOOTSTRAP_SERVERS="broker:9092",
        WINDOW__PANE_BASKETS="500",
        WINDOW__PER_KEY="true",
        INPUT__FIELDS='["status"]',
        SCHEDULE__0__QUERY__TOP_K="7",
    )
    assert settings.name == "007"
    assert settings.kafka == {
        "sasl.password": "[1.50]",
        "log_level": "3",
        "bootstrap.servers": "broker:9092",
    }
    assert (settings.window.panes, settings.window.pane_baskets) == (2, 500)
    assert settings.window.per_key
    assert settings.input.fields == {"status": "status"}
    assert settings.schedule[0].query.top_k == 7


def test_variables_stand_in_for_the_file(load):
    schedule = '[{"id": "top", "every_panes": 1, "query": {"kind": "closed", "top_k": 3}}]'
    in_file = load(LEAST + SCHEDULE)
    assert load(None, NAME="shop", TOPICS__INPUT="baskets", SCHEDULE=schedule) == in_file


def test_the_variables_that_kubernetes_adds_are_ignored(load):
    plain = load()
    links = {"PORT": "tcp://10.0.0.1:9108", "METRICS_PORT": "tcp://10.0.0.1:9108"}
    assert load(**links, KAFKA_SERVICE_HOST="10.0.0.2", METRICS_PORT_9108_TCP_PORT="9108") == plain


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "window.pane_basket = 5",
            "window.pane_basket is not a setting: did you mean pane_baskets?",
        ),
        ("[windw]\npanes = 2", "windw is not a setting: did you mean window?"),
        ("per_key = true", "per_key is not a setting: it belongs under [window]"),
        (
            SCHEDULE.replace("top_k", "topk"),
            "schedule[0].query.topk is not a setting: did you mean top_k?",
        ),
        (SCHEDULE.replace('"closed"', '"weighted"'), "'top' is weighted: set weights.file"),
        (SCHEDULE.replace('"closed"', '"utility", min_count = 2'), "utility: set input.amount"),
        ('[schedule]\nid = "top"', "write [[schedule]]"),
        ("window.panes = 0", "window.panes: Input should be greater than or equal to 1"),
        ("window.panes = ", "is not valid TOML: Invalid value (at"),
        ('[kafka]\n"a.b" = 1\na.b = 2', "kafka.a.b is set twice"),
        ('input.items = "$..sku"', "input.items: the step ..sku of $..sku is not supported"),
        ('input.items = "$.lines["', "input.items: $.lines[ is not a JSONPath"),
        ('input.time = "$.at[*]"', "input.time: $.at[*] can match several values"),
        ('input.basket_id = "key"', "set both basket_id and basket_gap_seconds"),
        ('input.format = "avro"', "format avro needs registry.url"),
        ('input.time_unit = "ms"', "need time"),
        ('input = { time = "at", time_zone = "Mars" }', "'Mars' is not a time zone"),
        ('weights.encoding = "ansi-ish"', "no text encoding called 'ansi-ish'"),
    ],
)
def test_a_mistake_is_one_line_that_names_it(load, text, message):
    with pytest.raises(BadSettings) as raised:
        load(LEAST + text)
    assert message in str(raised.value)
    assert "\n" not in str(raised.value)


def test_a_misspelt_variable_is_named(load):
    with pytest.raises(BadSettings, match=r"PANEMINE_WINDOW__PANE names no setting: .* panes\?"):
        load(WINDOW__PANE="3")


def test_a_variable_for_a_schedule_that_is_not_there_is_named(load):
    with pytest.raises(BadSettings, match="PANEMINE_SCHEDULE__3__ID is part of a table that"):
        load(SCHEDULE__3__ID="top")


def test_a_file_in_another_encoding_is_named(load):
    with pytest.raises(BadSettings, match="is not UTF-8"):
        load(LEAST.encode("utf-16"))


@pytest.mark.parametrize(
    "text",
    [
        'kafka.sasl.password = ["hunter2"]',
        "kafka.sasl.password = hunter2",
        'kafka = "hunter2"',
        'kafak.sasl.password = "hunter2"',
        'input.registry.url = "https://me:hunter2@registry"',
    ],
)
def test_no_error_shows_a_secret(load, text):
    with pytest.raises(BadSettings) as raised:
        load(LEAST + text)
    assert "hunter2" not in str(raised.value)


def test_the_registrys_secrets_are_known_and_mean_nothing_to_stored_baskets():
    registry = {"url": "https://me:p%40ss@registry", "basic.auth.user.info": "you:hunter2"}
    settings = InputSettings(format="avro", registry=registry, items="$.a")
    assert {"p%40ss", "p@ss", "hunter2"} <= set(settings.secrets())
    assert settings.meaning() == {"items": "$.a"}
    assert InputSettings().meaning() == {}
