name: fzf fits a border and a preview on a terminal of three rows
expect_failure: fzf 0.38 panics
shell: seq 3 | /usr/bin/fzf --border --preview 'echo {}'
needs: [/usr/bin/fzf, dpkg-query]
steps:
  - expect: 3/3
  - {use: only_in, with: {package: fzf, version: "0.38.0-1+b1"}}
  - resize: 80x3
  - expect: {exit: running}
