"""The entry point. Hooks take a short cut around the argument parser."""

import sys


def main() -> int:
    if len(sys.argv) == 3 and sys.argv[1] == "hook" and not sys.argv[2].startswith("-"):
        from compass.agent import hook

        hook.run(sys.argv[2].lower())
    if len(sys.argv) == 3 and sys.argv[1] == "approval" and not sys.argv[2].startswith("-"):
        from compass.agent import approval

        approval.run(sys.argv[2].lower())

    from compass.agent import commands

    return commands.run(sys.argv[1:])
