name: tally
adapter: direct
app: fixtures.tally:Tally
explore:
  keys: [a, b, c, d]
  invariants:
    - screen: {absent: "-"}
