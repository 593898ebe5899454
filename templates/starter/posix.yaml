# Put your own program in place of `shell`, as in `command: ../my-app --flag`.
name: a prompt greets by name
shell: |
  printf 'Your name? '
  read -r name
  echo "Hello, $name!"
steps:
  - expect: Your name?        # waits until this is on the screen
  - submit: Ada               # types it, and presses Enter
  - expect:
      output: Hello, Ada!     # printed since the last input
      exit: 0
---
name: a command changes a file
# Each run starts in a fresh folder, which holds only these files.
files:
  fruit.txt: |
    pear
    apple
steps:
  - run: sort -o sorted.txt fruit.txt     # runs to its end, and must exit with 0
  - expect:
      stderr: {equals: ""}
      files:
        sorted.txt: {ordered: [apple, pear]}
