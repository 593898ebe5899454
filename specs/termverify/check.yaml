name: check runs nothing, and suggests the key that was meant
command: termverify check
files:
  specs/typo.yaml: |
    command: touch ran
    steps:
      - expcet: hello
steps:
  - expect:
      screen: ["specs/typo.yaml:3:5", "did you mean expect?"]
      files:
        ran: {exists: false}
      exit: 2
---
name: schema prints the JSON Schema
shell: termverify schema > schema.json
steps:
  - expect:
      files:
        schema.json: '"title": "TermVerify scenario"'
      exit: 0
