"""`make upgrade-check`: whether what was written for the release, or stored by it, works with the working tree."""
