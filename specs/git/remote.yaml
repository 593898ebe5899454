# With a service, the run's processes reach each other over loopback, and nothing else.
name: two clones meet at a remote
setup: git init --quiet --bare ~/served/project.git
vars:
  url: git://127.0.0.1:${{ ports.git }}
services:
  remote:
    command: >-
      git daemon --verbose --export-all --enable=receive-pack
      --listen=127.0.0.1 --port=${{ ports.git }} --base-path=${{ home }}/served
    ready: {port: "${{ ports.git }}"}
steps:
  - run: git remote add origin ${{ url }}/project.git
  - run: git push --set-upstream origin main
  - expect:
      stderr: main -> main
      logs: {remote: Request receive-pack}

  - run: git clone ${{ url }}/project.git ~/colleague
  - expect: {files: {~/colleague/plan.txt: {equals: first draft}}}
  - run: {command: git commit --allow-empty --message "Get there first", cwd: ~/colleague}
  - run: {command: git push, cwd: ~/colleague}

  - use: commit
    with: {file: plan.txt, text: second draft, message: Revise the plan}
  - run: git push
    label: a push that would lose a commit is rejected
  - expect: {exit: nonzero, stderr: [rejected, fetch first]}
  - run: git pull --rebase
  - run: git push
  - run: git -C ~/served/project.git log --format=%s
  - expect: {stdout: {equals: "Revise the plan\nGet there first\nWrite a plan"}}

  - run: git ls-remote ${{ url }}/absent.git
  - expect:
      exit: 128
      stderr: repository not exported
      logs: {remote: absent.git}
