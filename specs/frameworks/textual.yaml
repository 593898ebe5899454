name: Textual takes a click, and a chord of the kitty keyboard protocol
command: python3 textual_counter.py
steps:
  - expect: "count: 0"
  - click: Add one
  - expect: "count: 1"
  - press: Ctrl+Enter
  - expect: "count: 11"
  - press: q
  - expect: {exit: 0}
