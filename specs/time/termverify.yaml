only_on: [linux]
constraints:
  clock: {mode: virtual, start: 2030-01-01T12:00:00Z}
  seed: 7
