name: htop never rests, and can still be checked
command: htop --readonly --delay 1
needs: htop
steps:
  - expect:
      screen: {contains: [Mem, Uptime], absent: Segmentation}
  - press: F1
  - expect: CPU usage bar
  - press: q
  - expect: {rows: {-1: Quit}}
  - press: q
  - expect: {exit: 0}
