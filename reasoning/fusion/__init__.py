"""Weighs what the text, the estimate and the photos of a report say about the same parts."""
