"""Repair-cost models: their inputs, fitting, evaluation and use."""
