name: the list on a terminal
command: [python3, "${{ here }}/fixtures/todo.py", terminal]
ready: marker
only_on: [linux, macos]
steps:
  - use: keep a list
---
name: the list over JSONL
adapter: jsonl
command: [python3, "${{ here }}/fixtures/todo.py", jsonl]
steps:
  - use: keep a list
---
name: the list in process
adapter: direct
app: fixtures.todo:Todo
steps:
  - use: keep a list
---
name: the list's state and events
adapter: direct
app: fixtures.todo:Todo
steps:
  - submit: milk
  - expect:
      events: [{type: added, data: milk}]
  - press: Tab
  - expect:
      state: {items.0.done: true}
