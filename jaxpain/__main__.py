"""`python -m jaxpain`, which is the `jaxpain` command."""

import sys

from jaxpain.commands import cli

sys.exit(cli.main())
