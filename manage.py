#!/usr/bin/env python
"""The `compass` command, for running from a checkout."""

from compass.ops.cli import main

if __name__ == "__main__":
    main()
