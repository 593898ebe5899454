"""Runs every comparison with the peers. Exits with 1 if a target is missed."""

import sys

import scaling
import speed
import trust
from tools import install

if __name__ == "__main__":
    install()
    met = [part.main() for part in (speed, scaling, trust)]
    sys.exit(0 if all(met) else 1)
