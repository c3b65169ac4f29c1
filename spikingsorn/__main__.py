"""`python -m spikingsorn` is the `spikingsorn` command."""

import sys

from spikingsorn.cli import main

if __name__ == "__main__":
    sys.exit(main())
