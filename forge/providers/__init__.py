"""Everything that is particular to one forge. `base` has the interfaces, and `registry` finds an implementation."""
