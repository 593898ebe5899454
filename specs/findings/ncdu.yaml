name: ncdu moves through an item's details on a terminal of two rows
expect_failure: ncdu 1.18 spins for ever
command: /usr/bin/ncdu --disable-shell tree
needs: [/usr/bin/ncdu, dpkg-query]
setup: mkdir -p tree/a/b; seq 9000 > tree/a/big; ln tree/a/big tree/link
steps:
  - expect: Total disk usage
  - {use: only_in, with: {package: ncdu, version: "1.18-0.2"}}
  - resize: 80x2
  - press: [i, Right, Down, s, PageDown]
  - expect: {responsive: true}
    timeout: 1s
