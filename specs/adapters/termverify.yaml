macros:
  keep a list:
    - expect: {rows: {1: 0 to do}}
    - submit: milk
    - submit: eggs
    - expect: {rows: {1: 2 to do, 2: "> [ ] milk", 3: "[ ] eggs"}}
    - press: [Down, Tab]
    - expect:
        screen:
          contains: [1 to do, "> [x] eggs"]
          absent: "[x] milk"
    - press: Ctrl+D
    - expect: {exit: 0}
