name: python answers, and leaves on Ctrl+D
command: python3 -q
needs: python3
tags: repl
steps:
  - expect: ">>> "
  - submit: 6 * 7
  - expect: {output: "42"}
  - press: Ctrl+D
  - expect: {exit: 0}
---
name: python survives an exception
command: python3 -q
needs: python3
tags: repl
steps:
  - expect: ">>> "
  - submit: 1 / 0
  - expect:
      output: ZeroDivisionError
      exit: running
---
name: a password is typed only once it is asked for
command: python3 login.py
needs: python3
secrets: correct-horse
files:
  login.py: |
    import getpass, hashlib
    digest = hashlib.sha256(getpass.getpass().encode()).hexdigest()
    print("welcome" if digest.startswith("9dca666e") else "denied")
steps:
  - expect: "Password:"
  - submit: correct-horse
  - expect:
      screen: {contains: welcome, absent: correct-horse}
      exit: 0
