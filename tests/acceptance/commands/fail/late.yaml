name: a terminal that is no longer current crashes late
timeout: 2s
steps:
  - start: {name: a, shell: "read x; sleep 0.2; exit 3"}
  - submit: go
  - start: {name: b, command: cat}
  - submit: hi
  - expect: {screen: {count: {hi: 2}}}
---
name: a later program's exit excuses no earlier one
timeout: 2s
steps:
  - start: {shell: "echo up; exit 3"}
  - expect: up
  - start: {shell: "echo again"}
  - expect: {exit: 0}
---
name: a service dies after the last step
timeout: 2s
services: {s: {shell: "while [ ! -e f ]; do read x < fifo; done; sleep 0.1; exit 1"}}
setup: mkfifo fifo
steps:
  - run: {shell: "touch f; echo > fifo"}
---
name: a service ends, though with 0
timeout: 2s
services: {s: {shell: "read x < fifo"}}
setup: mkfifo fifo
steps:
  - run: {shell: "echo > fifo"}
  - expect: {stdout: {equals: ""}}
---
name: a service answers a signal with an error
timeout: 2s
services: {s: {shell: "trap 'exit 2' HUP; while :; do sleep 100 & wait; done"}}
steps:
  - signal: {name: HUP, to: s}
  - run: "true"
---
name: a service logs an error late
timeout: 2s
services: {s: {shell: "read x < fifo; sleep 0.2; echo Err''or; sleep 1000"}}
setup: mkfifo fifo
steps:
  - run: {shell: "echo > fifo"}
  - expect: {logs: {s: {absent: Error}}}
---
name: an exit check excuses only the last command
timeout: 2s
steps:
  - run: "false"
  - run: "false"
  - expect: {exit: 1}
---
name: a daemon makes a file late
timeout: 2s
steps:
  - run: {shell: "(sleep 0.2; touch f) >/dev/null 2>&1 &"}
  - expect: {exit: 0, files: {f: {exists: false}}}
---
name: a daemon adds to a file late
timeout: 2s
steps:
  - run: {shell: "printf a > f; (sleep 0.2; printf b >> f) >/dev/null 2>&1 &"}
  - expect: {files: {f: {equals: a}}}
---
name: a command brings a late error to the screen
timeout: 2s
setup: mkfifo p
shell: "echo up; read x < p; sleep 0.2; echo Err''or; read y"
steps:
  - run: {shell: "echo > p"}
  - expect: {screen: {absent: Error}}
---
name: a terminal printed an error while another was current
timeout: 2s
setup: mkfifo p
shell: "echo up; read x < p; echo Err''or; read y"
steps:
  - start: {name: b, shell: "read x; echo > p; cat"}
  - submit: go
  - switch: main
  - expect: {output: {absent: Error}}
---
name: a command does not empty a terminal's output
timeout: 2s
setup: mkfifo p
shell: "echo up; read x < p; echo Err''or; read y"
steps:
  - expect: up
  - run: {shell: "echo > p"}
  - run: "true"
  - expect: {output: {absent: Error}}
---
name: a terminal's program crashes during a command
timeout: 2s
setup: mkfifo p
shell: "echo up; read x < p; kill -SEGV $$"
steps:
  - run: {shell: "echo > p"}
  - expect: {exit: 0}
---
name: until waits for text that comes back
timeout: 2s
shell: "stty -echo; echo Busy; read x; clear; sleep 0.2; echo Busy; cat >/dev/null"
steps:
  - {press: Enter, until: {screen: {absent: Busy}}, times: 3}
---
name: a crash follows the end of until
timeout: 2s
shell: "read x; echo done; exit 9"
steps:
  - {press: Enter, until: {screen: done}}
---
name: a signal ends another terminal's program
timeout: 2s
steps:
  - start: {name: a, command: cat}
  - start: cat
  - signal: {name: SEGV, to: a}
  - expect: {exit: running}
---
name: a capture excuses no failed command
timeout: 2s
steps:
  - run: {shell: "echo id=3; exit 2"}
  - capture: {id: {from: stdout, matches: 'id=(\d+)'}}
