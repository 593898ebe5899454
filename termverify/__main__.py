import sys

from termverify.cli.main import script

sys.exit(script())
