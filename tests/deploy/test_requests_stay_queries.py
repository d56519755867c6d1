"""A request has no way to name a file or a topic."""

from tests.support.deployment import Deployment

QUERY = {"kind": "weighted", "top_k": 1}


def test_a_request_that_names_a_file_or_a_topic_is_refused(kafka, tmp_path):
    (private := tmp_path / "private.csv").write_text("caviar,99\n")
    with Deployment(kafka, tmp_path, weights={"default": 1}) as shop:
        other = kafka.create_topic(f"{shop.name}.other")
        shop.start().wait_ready()
        answers = [
            shop.ask(QUERY, weights=str(private)),
            shop.ask(QUERY, weights={"file": str(private)}),
            shop.ask(QUERY | {"weights_file": str(private)}),
            shop.ask(QUERY, reply_to=other),
            shop.ask(QUERY, topics={"output": other}),
        ]
        assert [answer["status"] for answer in answers] == ["error"] * 5
        assert "caviar" not in str(answers)
        assert shop.ask(QUERY, id=other)["status"] == "ok"
        assert shop.everything(other) == []
