"""Test terminal programs from YAML."""
