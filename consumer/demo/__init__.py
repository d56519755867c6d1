"""The demo: made-up traffic, the real worker on an embedded broker, and a live view."""
