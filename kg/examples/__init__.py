"""Example reports. They were written by a model: every vehicle, plate, VIN and cost in them is invented."""

from pathlib import Path

EXAMPLES = Path(__file__).with_name("reports.jsonl")
