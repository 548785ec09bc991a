"""Compiled machinery that several algorithms share."""
