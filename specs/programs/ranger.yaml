name: ranger renames a file
command: ranger
needs: ranger
files:
  apple.txt: crisp
  pear.txt: juicy
steps:
  - expect: 1/2
  - press: j
  - expect: 2/2
  - press: ":" # A step of its own: ranger drops whatever arrives together with a command key.
  - submit: rename quince.txt
  - expect:
      files:
        quince.txt: juicy
        pear.txt: {exists: false}
  - press: q
  - expect: {exit: 0}
