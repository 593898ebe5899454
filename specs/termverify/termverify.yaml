# TermVerify's own command line, tested with itself.
needs: termverify
constraints: {terminal: 100x40}
files:
  specs/good.yaml: |
    command: echo hello
    steps:
      - expect: hello
