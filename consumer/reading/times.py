from consumer.decoding.times import EPOCH, LATEST_MS, TimeReader

__all__ = ["EPOCH", "LATEST_MS", "TimeReader"]
