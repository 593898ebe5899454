name: dialog picks from a menu
shell: dialog --menu "Pick a drink" 11 34 3 t Tea c Coffee w Water 2> choice.txt
needs: dialog
tags: picker
constraints: {terminal: 44x15}
steps:
  - expect: Water
  - snapshot: menu
  - press: Down
  - expect:
      styles: [{text: Coffee, bg: blue}]
  - press: Enter
  - expect:
      exit: 0
      files:
        choice.txt: {equals: c}
