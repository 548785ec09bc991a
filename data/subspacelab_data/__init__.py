"""Small real data sets; README.md gives their sources and licences."""
