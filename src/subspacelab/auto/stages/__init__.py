"""The stages of `Discover`."""
