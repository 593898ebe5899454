# Defaults for every scenario in this folder and below it.
only_on: [linux, macos]
timeout: 20s # Only a failing step waits this long.
