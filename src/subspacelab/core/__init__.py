"""What every algorithm shares: the result type, the estimator base, threads and progress."""
