"""From batches of records to the trees of panes, with no I/O.

`PaneBuilder` chooses the stages once, from the settings, and passes each batch down them:
`watermark` orders it by time, `sessions` joins line items, `keyed` splits by key, `replacing`
replaces by id, and `count_panes` or `time_panes` fills panes. What they did comes out as `events`.
"""
