"""The kinds of query, each as a task for the search and a way to rank what it finds."""
