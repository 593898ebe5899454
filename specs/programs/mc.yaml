name: mc copies a file from one panel to the other
command: mc --nosubshell pantry basket
needs: mc
constraints: {terminal: 100x24}
files:
  pantry/apples.txt: "6\n"
  pantry/beans.txt: "2 tins\n"
  pantry/tea.txt: "green\n"
  basket/bread.txt: "1 loaf\n"
regions:
  # Both panels have the same size and headings, so each is looked for in its half.
  left: {box: Name, within: {columns: 1..50}}
  right: {box: Name, within: {columns: 51..}}
steps:
  - within: left
    expect: {screen: {ordered: [apples.txt, beans.txt, tea.txt], absent: bread.txt}}
  - press: Down
    within: left
    until: {styles: [{text: beans.txt, bg: cyan}]}
  - press: F5
  - within: {title: Copy}
    expect: Copy file "beans.txt"
  - press: Enter
  - within: right
    expect:
      screen: {ordered: [beans.txt, bread.txt], absent: tea.txt}
      files: {basket/beans.txt: {equals: 2 tins}}
  - snapshot:
      name: basket
      within: right
      ignore: [{columns: -12..}] # The times of the files.
  - press: F10
  - expect: {exit: 0}
