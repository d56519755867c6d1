"""From Kafka messages to a `Batch`.

A format turns each message into JSON text. `document` tokenizes it, `selection` finds the values
at the paths of `[input]`, and `packing` writes them as baskets. `decoder` is the way in.
"""
