"""Reviewers' corrections: a log for each report, replayed whenever the report is derived."""
