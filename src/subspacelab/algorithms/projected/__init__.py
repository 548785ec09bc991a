"""Top-down, soft, density-based and hybrid methods that give each cluster its columns."""
