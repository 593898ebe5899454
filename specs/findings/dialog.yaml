name: dialog's editbox splits a line that has wide characters
expect_failure: dialog 1.3-20230209 crashes with SIGSEGV
command: dialog --editbox notes.txt 0 0
needs: dialog
files: {notes.txt: "first line\n"}
steps:
  - expect: first line
  - type: 界
  - press: End
  - type: 界
  - press: Enter
  - expect: {exit: running}
---
name: dialog's inputmenu takes Space after a resize
expect_failure: dialog 1.3-20230209 crashes with SIGSEGV
command: dialog --inputmenu Ready 0 0 0 a one b two
needs: dialog
steps:
  - expect: Ready
  - resize: 80x26
  - press: [Up, Space]
  - expect: {exit: [running, 0, 3]}
