# `start` opens a terminal. Commands can run while it is open, and after its program has ended.
name: a rebase rewords one commit and drops another, in vim
needs: [git, vim]
env: {GIT_EDITOR: vim -u NONE -N -n -i NONE --cmd "set ttimeout ttimeoutlen=10"}
steps:
  - use: commit
    with: {file: a.txt, text: a, message: Add teh first part}
  - use: commit
    with: {file: b.txt, text: b, message: Try something}
  - start: git rebase --interactive HEAD~2
  - expect:
      rows:
        1: {matches: ^pick .* Add teh first part}
        2: {matches: ^pick .* Try something}
  - run: git status
    label: git knows of the rebase while the editor is open
  - expect: {stdout: 2 remaining commands}
  - submit: ":1s/pick/reword/ | 2s/pick/drop/ | wq"
  - expect: {rows: {1: {equals: Add teh first part}}}
  - submit: ":s/teh/the/ | wq"
  - expect: {screen: Successfully rebased, exit: 0}
  - run: git log --format=%s
  - expect:
      stdout: {equals: "Add the first part\nWrite a plan"}
      files: {b.txt: {exists: false}}
---
name: only one of two changes is staged
steps:
  - use: commit
    with: {file: todo.txt, text: nothing, message: Start a list}
  - run: {shell: echo second draft > plan.txt; echo everything > todo.txt}
  - start: git add --patch
  - expect: [+second draft, Stage this hunk]
  - submit: n
  - expect: +everything
  - submit: y
  - expect: {exit: 0}
  - run: git status --short
  - expect: {stdout: {equals: " M plan.txt\nM  todo.txt"}}
---
name: on a terminal the log is coloured and paged, and in a pipe it is neither
needs: [git, less]
env: {GIT_PAGER: less, LESS: R}
steps:
  - start: git log
  - expect:
      screen: [Write a plan, (END)]
      styles: [{text: commit, fg: yellow}]
  - press: q
  - expect: {exit: 0}
  - run: git log
  - expect: {stdout: {contains: Write a plan, absent: "\e["}}
