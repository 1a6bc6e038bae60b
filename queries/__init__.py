"""Competency questions, data sets and cost models."""
