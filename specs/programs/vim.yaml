name: vim saves a file
command: vim -u NONE -N -n --cmd "set ttimeout ttimeoutlen=10" notes.txt
needs: vim
tags: editor
files:
  notes.txt: "first\n"
steps:
  - expect: first
  - press: o
  - expect: -- INSERT --
  - type: second
  - press: Esc
  - submit: ":wq"
  - expect:
      exit: 0
      files:
        notes.txt: {equals: "first\nsecond\n"}
      terminal: {raw: false, alternate_screen: false}
---
name: vim highlights what it finds
command: vim -u NONE -N -n --cmd "set hlsearch" notes.txt
needs: vim
tags: editor
files:
  notes.txt: "a needle in 干草\n"
steps:
  - expect: a needle in 干草
  - submit: /needle
  - expect:
      cursor: {row: 1, column: 3}
      styles:
        - {text: needle, bg: bright_yellow}
        - {text: 干草, bg: default}
