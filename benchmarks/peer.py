"""Runs a workload with pexpect and pyte, tui-test or tmux, and prints how many scenarios passed.

python peer.py pexpect|tui-test|tmux WORKLOAD.json [careful]

With `careful`, pexpect keeps its pause before each input, and tui-test waits for an idle screen
between two inputs that have no check between them.
"""

import json
import os
import sys
import tempfile

COLUMNS, ROWS = 80, 24
ENVIRONMENT = {"PATH": os.environ["PATH"], "TERM": "xterm-256color", "LANG": "C.UTF-8"}
KEYS = {"Enter": "\r", "Ctrl+C": "\x03"}
# pexpect's manual checks for silence with a timeout. It gets as long as TermVerify's horizon.
SILENCE_SECONDS = 0.5
INPUTS = ("type", "submit", "press")
CAREFUL = "careful" in sys.argv[3:]


def prepare(folder, scenario):
    for name, text in scenario.get("files", {}).items():
        with open(os.path.join(folder, name), "w") as file:
            file.write(text)
    return ENVIRONMENT | {"HOME": folder}


def actions(scenario):
    for step in scenario["steps"]:
        ((verb, value),) = step.items()
        if isinstance(value, dict):
            verb, value = (
                ("exit", value["exit"])
                if "exit" in value
                else ("absent", value["screen"]["absent"])
            )
        yield verb, value


def with_pexpect(scenario, folder):
    import time

    import pexpect
    import pyte

    screen = pyte.Screen(COLUMNS, ROWS)
    stream = pyte.ByteStream(screen)
    program, *arguments = scenario["command"]
    child = pexpect.spawn(
        program, arguments, cwd=folder, env=prepare(folder, scenario), dimensions=(ROWS, COLUMNS)
    )
    if not CAREFUL:
        child.delaybeforesend = child.delayafterread = None
    child.delayafterclose = child.delayafterterminate = 0
    child.ptyproc.delayafterclose = child.ptyproc.delayafterterminate = 0
    timeout = scenario.get("timeout", 5)

    def appears(text, seconds):
        deadline = time.monotonic() + seconds
        while not any(text in line for line in screen.display):
            try:
                stream.feed(child.read_nonblocking(65536, max(0, deadline - time.monotonic())))
            except (pexpect.TIMEOUT, pexpect.EOF):
                return False
        return True

    def exits(code):
        return child.expect([pexpect.EOF, pexpect.TIMEOUT], timeout) == 0 and child.wait() == code

    verbs = {
        "type": child.send,
        "submit": lambda text: child.send(text + "\r"),
        "press": lambda key: child.send(KEYS.get(key, key)),
        "expect": lambda text: appears(text, timeout),
        "absent": lambda text: not appears(text, SILENCE_SECONDS),
        "exit": exits,
    }
    try:
        return all(verbs[verb](value) for verb, value in actions(scenario))
    finally:
        if not child.terminated:
            child.kill(9)
            child.wait()
        child.close()


async def with_tui_test(scenario, folder):
    from tui_test import TuiTest, TuiTestError

    timeout = scenario.get("timeout", 5) * 1000
    async with TuiTest.ephemeral() as terminal:
        environment = prepare(folder, scenario)
        await terminal.run(
            *scenario["command"], cwd=folder, env=environment, cols=COLUMNS, rows=ROWS
        )

        async def absent(text):
            await terminal.wait_idle(timeout=timeout)
            await terminal.get_by_text(text).expect(not_=True, timeout=timeout)

        verbs = {
            "type": terminal.type,
            "submit": terminal.submit,
            "press": terminal.press,
            "expect": lambda text: terminal.get_by_text(text).expect(timeout=timeout),
            "absent": absent,
            "exit": lambda _: terminal.wait_exit(timeout=timeout),
        }
        try:
            previous = None
            for verb, value in actions(scenario):
                if CAREFUL and verb in INPUTS and previous in INPUTS:
                    await terminal.wait_idle(timeout=timeout)
                await verbs[verb](value)
                previous = verb
        except TuiTestError:
            return False
    return True


def with_tmux(runs):
    """One server of our own for all scenarios, and a session for each, polled with no sleep."""
    import subprocess
    import time

    def tmux(*words):
        command = ["tmux", "-S", f"{private}/socket", "-f", f"{private}/tmux.conf", *words]
        return subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True).stdout

    def answers(text, seconds, *question):
        deadline = time.monotonic() + seconds
        while text not in tmux(*question):
            if time.monotonic() > deadline:
                return False
        return True

    def passes(scenario, folder):
        home, timeout = prepare(folder, scenario)["HOME"], scenario.get("timeout", 5)
        size = f"-x{COLUMNS}", f"-y{ROWS}"
        tmux("new-session", "-d", *size, "-c", folder, "-e", f"HOME={home}", *scenario["command"])
        verbs = {
            "submit": lambda text: not tmux("send-keys", "-l", text + "\r"),
            "press": lambda key: not tmux("send-keys", key),
            "expect": lambda text: answers(text, timeout, "capture-pane", "-p"),
            # tmux 3.3a at times never learns the status of a pane that it knows to be dead.
            "exit": lambda _: answers("<1>", timeout, "display", "-p", "<#{pane_dead}>"),
        }
        try:
            return all(verbs[verb](value) for verb, value in actions(scenario))
        finally:
            tmux("kill-session")

    with tempfile.TemporaryDirectory() as private:
        with open(f"{private}/tmux.conf", "w") as file:
            file.write("set -g status off; set -g exit-empty off\n")
            file.write("set -g remain-on-exit on; set -g remain-on-exit-format ''\n")
        try:
            return sum(passes(*run) for run in runs)
        finally:
            tmux("kill-server")


def each_in_a_folder(scenarios):
    for scenario in scenarios:
        with tempfile.TemporaryDirectory() as folder:
            yield scenario, folder


def main(tool, path):
    with open(path) as file:
        runs = each_in_a_folder(json.load(file))
    if tool == "pexpect":
        return sum(with_pexpect(*run) for run in runs)
    if tool == "tmux":
        return with_tmux(runs)
    import asyncio

    async def count():
        return sum([await with_tui_test(*run) for run in runs])

    return asyncio.run(count())


if __name__ == "__main__":
    print(main(*sys.argv[1:3]), "passed")
