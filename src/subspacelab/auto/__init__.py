"""Clusters without guessing: methods that choose their own parameters."""
