"""The filesystem and network constraints: what the kernel is told, and what may be claimed."""

import os

from termverify.errors import RunError
from termverify.launch import Launch
from termverify.sandbox.receipts import ReceiptDraft
from termverify.sandbox.remedies import Restriction
from termverify.sandbox.workspace import Workspace
from termverify.system import host
from termverify.system.linux import kernel, landlock, seccomp
from termverify.system.linux.libc import renounce_privileges
from termverify.system.process import LoopbackHook

# A pty that the program makes later has no name yet, so all of /dev/pts has to be open.
# POSIX semaphores, and so Python's multiprocessing, are files in /dev/shm.
_SHARED = ("/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm")


class Confinement:
    """A start hook: all is prepared here, and the thread that starts the processes enters it."""

    needs_fork = False
    descriptors: tuple[int, ...] = ()

    def __init__(self, launch: Launch, workspace: Workspace) -> None:
        self._constraints = wanted = launch.constraints
        self._workspace = workspace
        self._kernel = kernel.abilities()
        abi = self._kernel.landlock_abi
        self._confines_writes = wanted.filesystem == "sandbox" and abi > 0
        # `setup` may have to signal something outside the run, such as a server to be reloaded.
        self._confines_signals = (
            self._confines_writes and abi >= landlock.SIGNALS_ABI and not launch.setup
        )
        listed = wanted.allowed if wanted.network == "allow-list" else ()
        self._ports = sorted({port for _, port in listed}) if abi >= landlock.PORTS_ABI else []
        self._denies = wanted.network in ("deny", "allow-list") and not listed
        refuses_sockets = self._denies and not self._kernel.no_seccomp
        self._filter = seccomp.network_filter() if refuses_sockets else None
        self._ruleset: landlock.Ruleset | None = None
        self._closed = False
        try:
            self._prepare_ruleset()
        except OSError as error:
            self.close()
            place = f" for {error.filename}" if error.filename else ""
            raise RunError(f"cannot prepare the sandbox{place}: {error.strerror}") from None
        self.loopback: LoopbackHook | None = None
        """A start hook of its own, to be entered before this one."""
        if wanted.network == "local":
            try:
                self.loopback = host.open_loopback()
            except OSError as error:
                self._no_loopback = str(error.strerror)

    def _prepare_ruleset(self) -> None:
        if not (self._confines_writes or self._ports):
            return
        self._ruleset = landlock.Ruleset(
            self._kernel.landlock_abi,
            writes=self._confines_writes,
            connections=bool(self._ports),
            signals=self._confines_signals,
        )
        for port in self._ports:
            self._ruleset.allow_connections(port)
        self.allow_writes(*self._workspace.folders, *self._constraints.writable, *_SHARED)

    def allow_writes(self, *paths: str) -> None:
        if self._ruleset and self._confines_writes:
            self._ruleset.allow_writes(paths)

    def started(self, pid: int) -> None:
        """A process has inherited all that it needs."""

    def enter(self) -> None:
        """Confine the calling thread and all that it starts, or raise OSError."""
        if self._closed:
            raise OSError("the sandbox is closed")
        if self._ruleset or self._filter:
            renounce_privileges()
        if self._ruleset:
            self._ruleset.enforce()
        if self._filter:
            self._filter.enforce()
        self.close()

    def close(self) -> None:
        self._closed = True
        if self._ruleset:
            self._ruleset.close()
            self._ruleset = None

    def restrictions(self) -> set[Restriction]:
        """Return what the kernel really refuses in this run."""
        enforced: dict[Restriction, object] = {
            "writes": self._confines_writes,
            "signals": self._confines_signals,
            "sockets": self._filter,
            "peers": self.loopback,
            "ports": self._ports,
            "privileges": self._confines_writes or self._filter or self._ports or self.loopback,
        }
        return {name for name, is_on in enforced.items() if is_on}

    def filesystem(self) -> ReceiptDraft:
        wanted, workspace = self._constraints, self._workspace
        variables = {"TERMVERIFY_FS_ROOT": workspace.root}
        if wanted.filesystem == "host":
            mechanism = "the run's folders are fresh, and any other can be written too"
            return ReceiptDraft("delivered", "host", mechanism, variables)
        effective = ", and ".join(("sandbox", *wanted.writable))
        missing = [p for p in wanted.writable if not (workspace.holds(p) or os.path.exists(p))]
        if missing:
            reason = (
                f"{missing[0]} is listed as `writable` but does not exist; "
                "make it first, or list the folder that will hold it"
            )
            return ReceiptDraft(None, effective, reason)
        if not self._confines_writes:
            mechanism = f"only the run's folders are fresh; {self._kernel.no_landlock}"
            return ReceiptDraft("delivered", effective, mechanism, variables)
        return ReceiptDraft("os", effective, self._landlock_terms(), variables)

    def _landlock_terms(self) -> str:
        abi = self._kernel.landlock_abi
        listed = "the `writable` paths, " if self._constraints.writable else ""
        terms = [
            "Landlock refuses writes outside the run's root, home, temporary and XDG folders, "
            f"{listed}/dev/shm, terminals, and /dev/null, zero and full",
            "it does not cover reading, or changes to a file's mode, owner, times and attributes",
        ]
        if abi < landlock.TRUNCATION_ABI:
            terms.append("on this kernel it does not cover truncation either")
        if abi < landlock.MOVES_ABI:
            terms.append("it refuses every rename or link between folders")
        if self._confines_signals:
            terms.append("signals out of the run are refused, unless to the thread that started it")
        return "; ".join(terms)

    def network(self) -> ReceiptDraft:
        wanted = self._constraints
        peers = ",".join(wanted.peers())
        effective = f"allow {peers}" if peers else "deny" if self._denies else wanted.network
        variables = {"TERMVERIFY_NETWORK": effective}
        if self._filter:
            mechanism = (
                "seccomp refuses TCP, UDP and all other network sockets, loopback included; the "
                "run's processes can talk to each other over pipes and Unix sockets, but not over "
                "localhost; the host's Unix sockets stay reachable"
            )
            return ReceiptDraft("os", effective, mechanism, variables)
        if self.loopback:
            return ReceiptDraft("os", effective, self.loopback.mechanism, variables)
        if wanted.network == "local":
            mechanism = self._no_loopback
        elif self._denies:
            mechanism = self._kernel.no_seccomp
        elif self._ports:
            mechanism = (
                "hosts and UDP are not checked; Landlock refuses TCP connections to any port but "
                + ", ".join(map(str, self._ports))
            )
        elif peers:
            mechanism = "hosts are never checked, and ports only from Linux 6.7 on"
        else:
            mechanism = "the host's network is open"
        return ReceiptDraft("delivered", effective, mechanism, variables)
