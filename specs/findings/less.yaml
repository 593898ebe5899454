name: less goes on after a filter that is no pattern
expect_failure: less 590 crashes with SIGSEGV
command: /usr/bin/less text.txt
needs: [/usr/bin/less, dpkg-query]
setup: seq 60 > text.txt
steps:
  - expect: text.txt
  - {use: only_in, with: {package: less, version: "590-2.1~deb12u2"}}
  - submit: "&?"
  - press: Space
  - expect: {exit: running}
---
name: less numbers lines where a wide character does not fit beside the number
expect_failure: less 590 spins for ever
command: /usr/bin/less -N text.txt
needs: [/usr/bin/less, dpkg-query]
files: {text.txt: "1 界\n"}
steps:
  - expect: 界
  - {use: only_in, with: {package: less, version: "590-2.1~deb12u2"}}
  - resize: 9x24
  - press: End
  - expect: {responsive: true}
    timeout: 1s
---
name: less is resized while it asks for a mark's letter
expect_failure: less 590 takes the signal for a key, and prints it as a byte that is no UTF-8
command: /usr/bin/less text.txt
needs: [/usr/bin/less, dpkg-query]
files: {text.txt: one}
steps:
  - expect: one
  - {use: only_in, with: {package: less, version: "590-2.1~deb12u2"}}
  - press: m
  - resize: 79x24
  - expect: {screen: {absent: "\uFFFD"}}
    timeout: 200ms
