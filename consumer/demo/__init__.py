"""The demo: a generated shop, the real worker on an embedded broker, and a live view."""
