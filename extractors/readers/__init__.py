"""Readers: the files that people have, turned into `Report` records."""
