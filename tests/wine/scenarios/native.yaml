# Wine can do neither of these, so they run only on Windows itself.
name: resize
command: [python, "${{ here }}/fixtures/subject.py", size]
steps:
  - press: Enter
  - expect: size 80x24
  - resize: 100x30
  - press: Enter
  - expect: size 100x30
---
name: Ctrl+C interrupts
command: [python, "${{ here }}/fixtures/subject.py", wait]
steps:
  - expect: waiting
  - press: Ctrl+C
  - expect: {screen: KeyboardInterrupt, exit: 3221225786}
