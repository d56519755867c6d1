"""What an operator sees of a worker: metrics, health checks and logs."""
