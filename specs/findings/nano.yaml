name: nano survives a wider terminal at the end of its help
expect_failure: nano 7.2 crashes with SIGSEGV
command: nano --restricted --ignorercfiles --indicator notes.txt
needs: nano
files: {notes.txt: first line}
steps:
  - expect: first line
  - resize: 40x24
  - press: [Ctrl+G, End]
  - resize: 80x24
  - expect: {screen: {absent: crashed}, exit: running}
