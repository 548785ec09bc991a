"""The algorithms, one to a module, in families that do not import each other."""
