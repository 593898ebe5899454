name: a JSONL child answers
matrix: {manner: [echo, noisy]}
adapter: jsonl
command: [python, "${{ here }}/fixtures/subject.py", peer, "${{ manner }}"]
steps:
  - type: héllo
    times: 3
  - expect: {state: {length: 5}}
---
name: a direct application answers
adapter: direct
app: fixtures.applications:Counter
steps:
  - type: héllo
  - expect: {screen: 5 so far, state: {length: 5}}
