name: a typed password is not shown, and the token is kept private
command: notes login ada
steps:
  - expect: "Password:"
  - submit: ${{ password }}
  - expect:
      screen: {equals: "Password:\nLogged in as ada"}
      exit: 0
      files:
        ~/.config/notes/token: {matches: "^[0-9a-f]+$", mode: "600"}
  - run: notes list
  - expect: {stdout: No notes}
---
name: a wrong password leaves no token
steps:
  - run: {command: notes login ada, stdin: guess}
  - expect:
      exit: 1
      stderr: {equals: "notes: wrong user or password"}
      logs: {api: POST /login 401}
      files: {~/.config/notes/token: {exists: false}}
---
name: logging out removes the token
steps:
  - use: login
  - run: notes logout
  - expect: {files: {~/.config/notes/token: {exists: false}}}
  - run: notes list
  - expect: {exit: 1, stderr: not logged in}
---
name: a login that has expired is explained
steps:
  - use: login
  - signal: {name: HUP, to: api}
  - expect: {logs: {api: logins expired}}
  - run: notes list
  - expect: {exit: 1, stderr: run `notes login`}
