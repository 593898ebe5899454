name: fzf narrows the list
command: fzf
needs: fzf
tags: picker
stdin: |
  apple
  banana
  cherry
steps:
  - expect: 3/3
  - type: ban
  - expect:
      screen: {contains: 1/3, absent: apple}
  - press: Enter
  - expect: {output: banana, exit: 0}
---
name: fzf takes a click
command: fzf
needs: fzf
tags: picker
stdin: "apple\nbanana\ncherry\n"
steps:
  - expect: 3/3
  - click: cherry
  - expect: {screen: {matches: '^[>▌] cherry'}}
  - press: Enter
  - expect:
      screen: {equals: cherry}
      exit: 0
