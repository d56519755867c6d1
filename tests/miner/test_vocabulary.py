from random import Random

import numpy as np

from miner.panes.vocabulary import Vocabulary


def test_any_bytes_are_numbered_as_they_first_appear_while_the_table_grows():
    random, vocabulary, known = Random(0), Vocabulary(), {}
    for count in [0, 1, 1, 5, 40, 3000, 7, 20_000]:
        names = [
            b"x" * random.choice([0, 6, 7, 14])
            + bytes(random.choices(b"\0\na\xff", k=size))
            + b"\t"
            for size in random.choices(range(7), k=count)
        ]
        numbers = vocabulary.admit(b"".join(names), count)
        assert numbers.tolist() == [known.setdefault(name, len(known)) for name in names]
        assert vocabulary.packed(np.arange(vocabulary.size)) == b"".join(known)
