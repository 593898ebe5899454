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
        kernel = IdlenessProbe(tree, is_held_up)
        # Only a run with a helper can have a clock, and the others need not load its code.
        if tree.helpers:
            from termverify.system.linux.virtual.clock import VirtualClock
            from termverify.system.linux.virtual.probe import VirtualTimeProbe

            for hook in tree.hooks:
                if isinstance(hook, VirtualClock):
                    probe = VirtualTimeProbe(kernel, tree, hook)
                    return probe, probe
        return kernel, None
    return None, None
