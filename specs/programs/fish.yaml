name: fish suggests a line from its history
command: [fish, --no-config, --init-command, "function fish_prompt; echo -n 'fish> '; end"]
needs: fish
tags: shell
steps:
  - expect: "fish> "
  - submit: math 6 x 7
  - expect:
      # fish paints the line again after Enter; that is still echo, and not output.
      output: {contains: ["42", "fish> "], absent: math}
  - type: mat
  - expect:
      rows: {3: fish> math 6 x 7}
      cursor: {row: 3, column: 10}
