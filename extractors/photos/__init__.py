"""Recognises parts, damage and severity in photos."""

DEFAULT_ENCODER = "facebook/dinov2-small"
