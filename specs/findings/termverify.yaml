# Bugs that `termverify explore` found in Debian 12's programs.
only_on: linux
tags: findings
constraints: {locale: C.UTF-8}
macros:
  # Another build may lack the bug, and a pass would then fail the suite. So a scenario stops here,
  # as an expected failure that shows nothing, unless the build is the one in which the bug was seen.
  only_in:
    - run: dpkg-query --show --showformat '${Version} ${Architecture}' ${{ package }}
    - expect: {stdout: {equals: "${{ version }} amd64"}}
