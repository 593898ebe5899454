name: nano writes a new file
command: nano --ignorercfiles note.txt
needs: nano
only_on: linux # On macOS, nano is another editor.
tags: editor
steps:
  - expect: GNU nano
  - type: remember the milk
  - press: Ctrl+O
  - expect: {rows: {-3: note.txt}}
  - press: Enter
  - expect: Wrote 1 line
  - press: Ctrl+X
  - expect:
      exit: 0
      files:
        note.txt: {equals: remember the milk}
