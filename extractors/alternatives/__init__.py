"""The taggers and relation classifiers that the paper compares, each selectable in place of the default."""
