"""Chooses how the processes of a run are watched."""

import sys
from collections.abc import Callable

from termverify.system.evidence import why_no_quiescence
from termverify.system.process import ProcessTree
from termverify.system.sample import Probe, VirtualProbe


def new_probes(
    tree: ProcessTree, is_held_up: Callable[[], bool]
) -> tuple[Probe | None, VirtualProbe | None]:
    """Return the tree's probe, if the kernel allows one, and the same again if time is virtual."""
    if sys.platform == "linux" and not why_no_quiescence():
        from termverify.system.linux.idleness import IdlenessProbe
        from termverify.system.posix.tree import PosixTree

        assert isinstance(tree, PosixTree)
        return IdlenessProbe(tree, is_held_up), None
    return None, None
