name: hexyl shows bytes beside their text
command: hexyl sample.txt
needs: hexyl
files:
  sample.txt: "Green tea, black coffee\n"
steps:
  - expect:
      styles: [{text: Green, fg: cyan}]
      exit: 0
  - snapshot: dump
---
name: hexyl refuses a missing file
command: hexyl missing.bin
needs: hexyl
steps:
  - expect: {output: No such file or directory, exit: 1}
