name: a signal reaches its handler
shell: trap 'echo reloaded' USR1; echo serving; while :; do read -r line; done
steps:
  - expect: serving
  - signal: USR1
  - expect: {output: reloaded, exit: running}
---
name: stop lets a program clean up
shell: trap 'rm lock; exit 0' TERM; touch lock; echo serving; read -r line
steps:
  - expect: serving
  - stop: true
  - expect:
      exit: 0
      files:
        lock: {exists: false}
---
name: an error that comes late is still caught
expect_failure: the program does print an error, 200 ms after its input
shell: echo name?; read -r name; sleep 0.2; echo ERROR
steps:
  - expect: name?
  - submit: Ada
  - expect: {screen: {absent: ERROR}}
