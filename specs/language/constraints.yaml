name: the clock stands still in Tokyo until it is advanced
command: bash --norc
only_on: linux
needs: [bash, faketime]
env: {PS1: "$ "}
constraints:
  clock: 2030-01-01T12:00:00Z
  timezone: Asia/Tokyo
steps:
  - expect: "$ "
  - submit: date '+%F %T %Z'
  - expect: {output: 2030-01-01 21:00:00 JST}
  - advance: 90m
  - submit: date '+%F %T %Z'
  - expect: {output: 2030-01-01 22:30:00 JST}
---
name: a run has a fresh home, and none of the host's variables
shell: echo "files=$(ls -A "$HOME") user=$USER seed=$TERMVERIFY_SEED"
constraints: {seed: 42}
steps:
  - expect:
      screen: {equals: files= user= seed=42}
      exit: 0
