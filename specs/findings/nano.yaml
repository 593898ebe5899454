name: nano survives a wider terminal at the end of its help
expect_failure: nano 7.2 crashes with SIGSEGV
command: /usr/bin/nano --restricted --ignorercfiles --indicator notes.txt
needs: [/usr/bin/nano, dpkg-query]
files: {notes.txt: first line}
steps:
  - expect: first line
  - {use: only_in, with: {package: nano, version: "7.2-1+deb12u1"}}
  - resize: 40x24
  - press: [Ctrl+G, End]
  - resize: 80x24
  - expect: {screen: {absent: crashed}, exit: running}
