name: a back-off gives up after four minutes
shell: |
  for pause in 1 2 4 8 16 32 64 128; do test -e lock.free && exit; sleep $pause; done
  echo "gave up at $(date +%T)"; exit 1
steps:
  - {expect: {screen: "gave up at 12:04:15", exit: 1}, timeout: 5m}
---
name: bash logs out an idle user
command: bash --norc
env: {TMOUT: "900", PS1: "$ "}
steps:
  - advance: 14m
  - expect: {exit: running}
  - advance: 1m
  - expect: auto-logout
---
name: after a night's sleep, watch runs its command once
command: watch -t -n 60 "date +%H:%M >> log; cat log"
steps:
  - advance: 90s
  - advance: {by: 8h, jump: true}
  - expect: {screen: {equals: "12:00\n12:01\n20:01"}}
