name: ncdu opens the largest folder
command: ncdu
needs: ncdu
setup:
  - mkdir -p photos/old notes
  - head -c 300000 /dev/zero > photos/beach.jpg
  - echo hi > notes/todo.txt
steps:
  - expect:
      screen: {matches: '/photos\n.*/notes'}
  - press: Enter
  - expect: beach.jpg
explore:
  keys: [Up, Down, Left, Right, n, s, g, c, i, "?", d, Enter]
  sizes: {from: 20x5, to: 120x40}
