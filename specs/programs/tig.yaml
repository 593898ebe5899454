name: tig opens a commit
command: tig
needs: [tig, git]
env:
  GIT_AUTHOR_NAME: Example
  GIT_AUTHOR_EMAIL: example@example.com
  GIT_COMMITTER_NAME: Example
  GIT_COMMITTER_EMAIL: example@example.com
constraints: {terminal: 100x40}
files:
  menu.txt: "green tea\n"
setup:
  - git init -q && git add . && git commit -qm "Add the menu"
steps:
  - expect: Add the menu
  - press: Enter
  - expect:
      styles: [{text: +green tea, fg: green}]
  - press: Q
  - expect: {exit: 0}
