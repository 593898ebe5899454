# Put your own program in place of this one, as in `command: ../my-app.exe --flag`.
name: a prompt greets by name
# Each run starts in a fresh folder, which holds only these files.
files:
  greet.cmd: |
    @set /p name=Your name?
    @echo Hello, %name%!
shell: .\greet.cmd
steps:
  - expect: Your name?        # waits until this is on the screen
  - submit: Ada               # types it, and presses Enter
  - expect:
      output: Hello, Ada!     # printed since the last input
      exit: 0
