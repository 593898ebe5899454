name: zsh colours its prompt and lists completions
command: zsh -f
needs: zsh
tags: shell
env: {PS1: "%F{green}ready%f> "}
files: {alpha.txt: "", alpine.txt: ""}
steps:
  - expect:
      styles: [{text: ready, fg: green}]
  - type: cat al
  - press: Tab
  - expect: ready> cat alp
  - press: Tab
  - expect: [alpha.txt, alpine.txt]
