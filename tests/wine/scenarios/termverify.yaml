only_on: [windows]
timeout: 20s
