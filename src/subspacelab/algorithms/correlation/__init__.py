"""Methods whose clusters lie on lines, planes and flats of any orientation."""
