name: a suite that passes is green, and exits with 0
command: termverify run
steps:
  - expect:
      screen: 1 passed
      styles: [{text: 1 passed, fg: green}]
      exit: 0
---
name: NO_COLOR turns colour off
command: termverify run
env: {NO_COLOR: 1}
steps:
  - expect:
      styles: [{text: 1 passed, fg: default, bold: false}]
      exit: 0
---
name: a failure shows its line, the closest text and how to run it again
command: termverify run specs/bad.yaml
files:
  specs/bad.yaml: |
    name: fruit
    command: echo banana
    steps:
      - expect: Bananna
steps:
  - expect:
      screen:
        - FAILED specs/bad.yaml:4  fruit
        - '^^^^^^^ not on the screen; closest is "banana" at row 1'
        - "again: termverify run specs/bad.yaml --name fruit"
      exit: 1
---
name: a filter that matches nothing exits with 2
command: termverify run -k nothing
steps:
  - expect: {screen: no scenario of 1 matches -k nothing, exit: 2}
---
name: a program that cannot start exits with 3
command: termverify run specs/missing.yaml
files:
  specs/missing.yaml: |
    command: no-such-program
    steps:
      - expect: hello
steps:
  - expect: {screen: [ERROR, no-such-program], exit: 3}
---
name: progress is live, and Ctrl+C keeps the report of what has finished
command: termverify run -j 1 --report json=result.json
files:
  specs/slow.yaml: |
    command: sleep 100
    timeout: 100s
    steps:
      - expect: never
steps:
  - expect: 1/2
  - press: Ctrl+C
  - expect:
      exit: 130
      files:
        result.json: good
