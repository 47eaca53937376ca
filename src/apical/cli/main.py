"""The entry point. Every worker process imports it again, so it imports next to nothing."""

import sys

from apical.core.errors import ApicalError


def main() -> None:
    """Run the command. A wrong call ends with status 2, and a disk's fault with 1."""
    from apical.cli.app import app

    try:
        app(prog_name="apical")
    except ApicalError as error:
        print(f"apical: {error}", file=sys.stderr)
        sys.exit(2)
    except MemoryError:
        print(
            "apical: ran out of memory; close other programs, or use fewer --workers",
            file=sys.stderr,
        )
        sys.exit(1)
    except OSError as error:
        # The error's own text would give a path.
        remedy = "put that right and run the same command again"
        print(f"apical: cannot write the output: {error.strerror}; {remedy}", file=sys.stderr)
        sys.exit(1)
