"""SHACL rules and validation."""
