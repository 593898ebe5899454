# Bugs that `termverify explore` found in Debian 12's programs. Each fails until its bug is fixed.
only_on: linux
tags: findings
constraints: {locale: C.UTF-8}
