# For moves a second: termverify explore benchmarks/explore/fzf.yaml -j1 --seed 1 --time 30s
# and the same with --clock virtual.
name: fzf
shell: seq 1000 | fzf
needs: fzf
steps:
  - expect: 1000/1000
explore:
  keys: [Up, Down, "1", "2", "3", Backspace, Left, Right, PageUp, PageDown, Tab]
  advance: [] # Both clocks get the same moves.
