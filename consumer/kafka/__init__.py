"""Kafka I/O: clients, topics and transactions."""
