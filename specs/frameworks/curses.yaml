name: a curses menu follows the arrow keys and a resize
command: python3 curses_menu.py
constraints: {terminal: 20x6}
steps:
  - expect:
      styles: [{text: tea, reverse: true}]
  - press: Up
  - expect:
      styles: [{text: water, reverse: true}, {text: tea, reverse: false}]
  - resize: 12x5
  - expect:
      screen:
        equals: |
          ┌──────────┐
          │ tea      │
          │ coffee   │
          │ water    │
          └──────────┘
  - press: Enter
  - expect: {output: you chose water, exit: 0}
