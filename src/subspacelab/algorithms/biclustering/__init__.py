"""Methods that find patterns in submatrices."""
