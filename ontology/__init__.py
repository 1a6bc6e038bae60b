"""The vocabulary in Turtle, its loader, and the records that the other packages share."""
