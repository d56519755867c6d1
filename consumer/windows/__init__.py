"""From sealed panes to windows and the results that they owe, with no I/O.

`Shard` is the whole state machine, which the worker, `panemine mine` and the model tests all run.
"""
