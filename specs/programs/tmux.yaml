name: tmux splits its window
command: tmux -u -f /dev/null new-session -s work "env PS1='left> ' sh"
needs: tmux
env: {SHELL: /bin/sh}
steps:
  - expect: ["left> ", "[work]"]
  - press: [Ctrl+B, ":"]
  - submit: split-window -h "env PS1='right> ' sh"
  - expect: {rows: {1: {matches: '^left> +│right>'}}}
  - submit: echo $((6 * 7))
  - expect: {rows: {2: {matches: '│42$'}}}
