# `termverify explore specs/explore` finds nothing in these; `run` takes only their steps.
name: the task list keeps to its model
adapter: direct
app: fixtures.tasks:Tasks
steps:
  - expect: "> task 1"
explore:
  keys: [Up, Down, a, d]
  sizes: {from: 10x3, to: 100x30}
  model: fixtures.tasks:Model
  properties: [redraw, deterministic]
---
name: less survives scrolling and resizing
command: less numbers.txt
needs: less
only_on: linux
setup: seq 300 > numbers.txt
steps:
  - expect: numbers.txt
explore:
  keys: [j, k, Space, b, g, G, q]
  sizes: {from: 20x5, to: 120x40}
  actions:
    - steps: [{press: g}, {submit: /150}, {expect: {rows: {1: "150"}}}]
  properties: [deterministic]
  runs: 8
