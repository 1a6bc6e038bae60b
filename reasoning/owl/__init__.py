"""OWL 2 RL over one report at a time."""
