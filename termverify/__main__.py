import sys

from termverify.cli.main import main

sys.exit(main())
