"""Standing queries: those that are asked again as the window slides.

`kept` holds a query's patterns with exact counts, and a bound on all the others, both of which
`border` brings up to date from the panes that came and went. `memory` decides when that pays. The
answer never depends on it: whenever the bound can't prove it complete, the window is mined afresh.
"""
