"""Methods that use every column alike."""
