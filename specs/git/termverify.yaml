# Every scenario in this folder starts in a new repository with one commit, as a known user.
needs: [git]
files:
  ~/.gitconfig: |
    [user]
    name = Ada Lovelace
    email = ada@example.test
    [init]
    defaultBranch = main
env:
  GIT_CONFIG_NOSYSTEM: "1"
macros:
  commit:
    - run: {shell: "echo '${{ text }}' > '${{ file }}'"}
    - run: git add ${{ file }}
    - run: [git, commit, --quiet, --message, "${{ message }}"]
before:
  - run: git init --quiet
  - use: commit
    with: {file: plan.txt, text: first draft, message: Write a plan}
