"""Each format turns its messages into JSON text, so that paths are evaluated in one place."""
