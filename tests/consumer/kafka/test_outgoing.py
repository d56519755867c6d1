from consumer.kafka.outgoing import Outgoing, in_turns


def test_each_turn_has_the_next_batch_of_each_partition():
    sizes = {"a": (0, 400), "b": (0, 400), "c": (1, 2000), "d": (0, 400), "e": (1, 1), "f": (0, 0)}
    records = [Outgoing("t", key.encode(), bytes(n) or None, at) for key, (at, n) in sizes.items()]
    turns = in_turns(records, 1000)
    assert [b"".join(record.key for record in turn) for turn in turns] == [b"abc", b"def"]
