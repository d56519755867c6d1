class Snapshot:
    def __init__(self, panes, vocabulary, counts):
        self.panes, self.vocabulary, self.counts = panes, vocabulary, counts
        self.baskets = sum(len(held.tree) for pane in panes for held in pane)
        self.items = int((counts > 0).sum())
        self.nbytes = vocabulary.nbytes + sum(held.tree.nbytes for pane in panes for held in pane)
