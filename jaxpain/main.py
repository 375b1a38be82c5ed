"""`python -m jaxpain.main --config=configs/vas4.py`, which is `jaxpain train`."""

import sys

from jaxpain.commands import cli

if __name__ == "__main__":
    sys.exit(cli.main(["train", *sys.argv[1:]]))
