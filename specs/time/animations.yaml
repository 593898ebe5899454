# With virtual time and a seed, a program that moves at random shows one screen in every run.
name: threads and asyncio in Python
command: python3 ${{ here }}/fixtures/race.py
steps:
  - advance: 2s
  - snapshot: race
---
name: a spinner and a random tip in Node
# Node also mixes addresses into its seed, and those differ from one machine to the next.
command: node --random-seed=7 ${{ here }}/fixtures/download.js
steps:
  - advance: 2s
  - snapshot: download
---
name: the spinner of fzf, which is written in Go
shell: while sleep 0.3; do od -An -N2 -d /dev/urandom; done | fzf
steps:
  - advance: 1560ms
  # Each version of fzf draws its own spinner, so this snapshot keeps to the lines.
  - snapshot: {name: lines, within: {rows: 1..-3, columns: 3..20}}
---
name: a timer signal in a static C program
prepare: cc -static -o snow ${{ here }}/fixtures/snow.c
command: ${{ prepared }}/snow
steps:
  - advance: 2s
  - snapshot: snow
