"""Lets ``python -m swarmsamplers.cli`` stand in for the command."""

import sys

from swarmsamplers.cli import main

if __name__ == "__main__":
    sys.exit(main())
