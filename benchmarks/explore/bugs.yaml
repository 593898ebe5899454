# One program for each planted bug. compare.py sets PYTHON.
name: a crash on a narrow resize
command: ["${{ env.PYTHON }}", "${{ here }}/fixtures/narrow.py"]
steps:
  - expect: files
explore:
  keys: [j, k, p]
  sizes: {from: 10x5, to: 120x40}
---
name: a wide character cut in two
command: ["${{ env.PYTHON }}", "${{ here }}/fixtures/wide.py"]
steps:
  - expect: name
explore:
  keys: [Backspace, Enter]
  text: {alphabet: "ab界 ", max_length: 5}
---
name: stale cells
command: ["${{ env.PYTHON }}", "${{ here }}/fixtures/stale.py"]
steps:
  - expect: counter
explore:
  keys: [+, "-", "0"]
  properties: [redraw]
---
name: an endless loop
command: ["${{ env.PYTHON }}", "${{ here }}/fixtures/spin.py"]
steps:
  - expect: tasks
explore:
  keys: [j, k, x, n]
---
name: a deadlock
command: ["${{ env.PYTHON }}", "${{ here }}/fixtures/deadlock.py"]
steps:
  - expect: editor
explore:
  keys: [e, s, y, n]
---
name: state lost after undo
command: ["${{ env.PYTHON }}", "${{ here }}/fixtures/undo.py"]
steps:
  - expect: list
explore:
  keys: [a, d, u, r]
  invariants:
    - screen: {matches: 'counted (\d+), listed \1$'}
---
name: an overflow 33 levels deep
command: ["${{ env.PYTHON }}", "${{ here }}/fixtures/overflow.py"]
steps:
  - expect: browser
explore:
  keys: [o, b, h, j, k]
---
name: five keys in one order
command: ["${{ env.PYTHON }}", "${{ here }}/fixtures/combination.py"]
steps:
  - expect: keypad
explore:
  keys: [a, b, c, d]
---
name: the last page of a wizard
command: ["${{ env.PYTHON }}", "${{ here }}/fixtures/wizard.py"]
steps:
  - expect: wizard
explore:
  keys: [1, 2, 3, 4, 5, 6]
---
name: a terminal left raw
command: ["${{ env.PYTHON }}", "${{ here }}/fixtures/leftover.py"]
steps:
  - expect: viewer
explore:
  keys: [j, k, "?", q]
