# From `termverify record`. The name and the file were added, and the status lines shortened.
name: micro edits and saves a file
command: micro notes.txt
needs: micro
files:
  notes.txt: |
    first line
    second line
steps:
  - expect: notes.txt (1,1)
  - press: Down
  - expect: notes.txt (2,1)
  - press: End
  - expect: notes.txt (2,12)
  - type: ', edited'
  - expect: notes.txt + (2,20)
  - press: Ctrl+S
  - expect: notes.txt (2,20)
  - press: Ctrl+Q
  - expect: {files: {notes.txt: 'second line, edited'}, exit: 0}
