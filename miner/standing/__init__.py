"""Standing queries: those that are asked again as the window slides.

`learning` mines a query's patterns. `kept` holds them with exact counts, and a bound on all the
others, both of which `border` brings up to date from the panes that came and went. `memory` decides
when that pays. The answer never depends on it: where the bound can't prove it complete, the window
is mined again.
"""
