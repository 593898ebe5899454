name: less searches, and follows a resize
command: less numbers.txt
needs: less
tags: pager
setup: seq -f 'line %g.' 500 > numbers.txt
steps:
  - expect:
      rows: {1: line 1., -1: numbers.txt}
  - submit: /line 300
  - expect:
      rows: {1: line 300.}
      styles: [{text: line 300, reverse: true}]
  - resize: 60x40
  - expect:
      rows: {39: line 338.}
  - press: q
  - expect: {exit: 0}
---
name: less pages at ${{ size }}
command: less numbers.txt
needs: less
tags: pager
matrix:
  size: [40x10, 80x24, 200x60]
constraints:
  terminal: ${{ size }}
setup: seq -f 'line %g.' 500 > numbers.txt
steps:
  - expect: line 1.
  - press: G
  - expect:
      rows: {-2: line 500., -1: (END)}
