"""Bottom-up searches through subspaces."""
