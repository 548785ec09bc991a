"""Each module here lists its workloads in `CASES`."""
