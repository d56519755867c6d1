"""The deciding core, free of I/O: records and a clock in; windows and state edits out.

`Intake` sorts records into panes and describes what happened as events. `Windows` applies those
events to the window trees. Both write what they must remember as edits to a table of rows.
"""
