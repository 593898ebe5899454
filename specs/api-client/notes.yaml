name: notes are added and listed, for people and for scripts
steps:
  - use: login
  - run: notes add milk
  - run: notes add "rye bread" --json
  - expect: {stdout: {json: {title: rye bread, text: ""}}}
  - run: notes list
  - expect: {stdout: {equals: "100  milk\n101  rye bread"}}
  - run: notes list --json
  - expect:
      stdout: {json: {0.title: milk, 1.id: 101}}
      logs: {api: {count: {POST /notes 201: 2}}}
---
name: a note is edited in the user's editor
needs: [python3, nano]
env: {EDITOR: nano --ignorercfiles}
steps:
  - use: login
  - run: notes add milk --json
  - capture: {id: {from: stdout, json: id}}
  - start: notes edit ${{ id }}
  - expect: note.md
  - type: two litres
  - press: [Ctrl+S, Ctrl+X]
  - expect:
      screen: Saved note ${{ id }}
      exit: 0
      logs: {api: "PUT /notes/${{ id }} 200"}
  - run: notes show ${{ id }}
  - expect: {stdout: {equals: "# milk\ntwo litres"}}
---
name: nothing is sent if the editor fails
env: {EDITOR: "false"}
steps:
  - use: login
  - run: notes add milk
  - run: notes edit 100
  - expect:
      exit: 1
      stderr: nothing was saved
      logs: {api: {contains: GET /notes/100, absent: PUT}}
---
name: "`notes ${{ case.arguments }}` says what is wrong, on stderr"
matrix:
  case:
    - {arguments: show 999, exit: 1, error: no such note}
    - {arguments: show 999 --json, exit: 1, error: no such note}
    - {arguments: add, exit: 2, error: "required: title"}
steps:
  - use: login
  - run: notes ${{ case.arguments }}
  - expect:
      exit: ${{ case.exit }}
      stderr: ${{ case.error }}
      stdout: {equals: ""}
