# A `run` step fails unless its command exits with 0, so most need no `expect`.
name: a change is staged and committed
steps:
  - run: {shell: echo second draft > plan.txt}
  - run: git status --short
  - expect: {stdout: {equals: " M plan.txt"}}
  - run: git commit --all --message "Revise the plan"
  - expect: {stdout: "1 file changed", stderr: {equals: ""}}
  - run: git log "--format=%s, by %an"
  - expect:
      stdout:
        equals: |
          Revise the plan, by Ada Lovelace
          Write a plan, by Ada Lovelace
---
name: "`git ${{ case.arguments }}` is refused"
matrix:
  case:
    - {arguments: switch nowhere, exit: 128, error: "invalid reference: nowhere"}
    - {arguments: add absent.txt, exit: 128, error: did not match any files}
    - {arguments: comit, exit: 1, error: not a git command}
steps:
  - run: git ${{ case.arguments }}
  - expect:
      exit: ${{ case.exit }}
      stderr: ${{ case.error }}
      stdout: {equals: ""}
---
name: a commit is reverted by its id
steps:
  - use: commit
    with: {file: mistake.txt, text: oops, message: Make a mistake}
  - run: git rev-parse HEAD
  - capture: {id: {from: stdout, matches: '([0-9a-f]{40,})'}}
  - run: git revert --no-edit ${{ id }}
  - run: git log --max-count 1
  - expect:
      stdout: This reverts commit ${{ id }}
      files:
        mistake.txt: {exists: false}
        .git/*.lock: {exists: false}
---
name: a message is read from stdin, in a folder below the top
files: {docs/guide.txt: a guide}
steps:
  - run: {command: git add guide.txt, cwd: docs}
  - run: {command: git commit --file -, stdin: "Add a guide\n", env: {GIT_AUTHOR_NAME: Grace}}
  - run: git show --name-only "--format=%s, by %an"
  - expect: {stdout: {ordered: ["Add a guide, by Grace", docs/guide.txt]}}
---
name: a global setting goes into the home
steps:
  - run: git config --global alias.st "status --short --branch"
  - expect: {files: {~/.gitconfig: st = status --short --branch}}
  - run: git st
  - expect: {stdout: {equals: "## main"}}
---
name: a conflict stops a merge
steps:
  - run: git switch --create other
  - use: commit
    with: {file: plan.txt, text: their way, message: Change it there}
  - run: git switch main
  - use: commit
    with: {file: plan.txt, text: our way, message: Change it here}
  - run: git merge other
  - expect:
      exit: 1
      stdout: {count: {CONFLICT: 1}}
      files:
        plan.txt: {ordered: [<<<<<<<, our way, =======, their way, ">>>>>>>"]}
  - run: git merge --abort
  - expect: {files: {plan.txt: {equals: our way}}}
