name: dialog's editbox splits a line that has wide characters
expect_failure: dialog 1.3-20230209 crashes with SIGSEGV
command: /usr/bin/dialog --editbox notes.txt 0 0
needs: [/usr/bin/dialog, dpkg-query]
files: {notes.txt: "first line\n"}
steps:
  - expect: first line
  - {use: only_in, with: {package: dialog, version: "1.3-20230209-1"}}
  - type: 界
  - press: End
  - type: 界
  - press: Enter
  - expect: {exit: running}
---
name: dialog's inputmenu takes Space after a resize
expect_failure: dialog 1.3-20230209 crashes with SIGSEGV
command: /usr/bin/dialog --inputmenu Ready 0 0 0 a one b two
needs: [/usr/bin/dialog, dpkg-query]
steps:
  - expect: Ready
  - {use: only_in, with: {package: dialog, version: "1.3-20230209-1"}}
  - resize: 80x26
  - press: [Up, Space]
  - expect: {exit: [running, 0, 3]}
