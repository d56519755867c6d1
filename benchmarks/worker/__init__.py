"""Benchmarks of the worker as a process, on real Kafka."""
