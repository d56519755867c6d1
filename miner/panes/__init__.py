"""From records to panes: packed baskets, and the prefix tree that holds a pane's baskets."""
