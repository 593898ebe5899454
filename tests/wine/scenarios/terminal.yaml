name: text and exit
command: [python, -c, "print('héllo 世界')"]
steps:
  - expect: {rows: {1: héllo 世界}, title: {equals: ""}, exit: 0}
---
name: an exit code passes through whole
matrix: {code: [1, 259, 70000, 3221225477]}
command: [python, "${{ here }}/fixtures/subject.py", status, "${{ code }}"]
steps:
  - expect: {screen: leaving, exit: "${{ code }}"}
---
name: the last output is seen
command: [python, "${{ here }}/fixtures/subject.py", flood, "1000"]
steps:
  - expect: {exit: 0}
  - expect: line 1000
---
name: a title outlasts the exit
command: [python, -c, "import ctypes; ctypes.windll.kernel32.SetConsoleTitleW('All done')"]
steps:
  - expect: {exit: 0, title: {equals: All done}}
---
name: lines are submitted
matrix: {ready: [poll, marker]}
ready: ${{ ready }}
horizon: 2s
command: [python, "${{ here }}/fixtures/subject.py", lines]
steps:
  - expect: {rows: {2: ">"}}
  - submit: café
  - expect: {output: {contains: "4 characters: CAFÉ", absent: café}}
  - type: abx
  - press: Backspace
  - type: "c\n"
  - expect: "3 characters: ABC"
  - submit: quit
  - expect: {exit: 0}
---
name: each key has its own marker
ready: marker
horizon: 5s
command: [python, "${{ here }}/fixtures/subject.py", keys]
steps:
  - type: a
  - press: Up
  - expect: {output: {contains: key 38, absent: key 65}}
  - press: Enter
  - expect: {output: key 13}
---
name: the console has the size asked for
constraints: {terminal: 100x30}
command: [python, "${{ here }}/fixtures/subject.py", size]
steps:
  - press: Enter
  - expect: size 100x30
---
name: stdin is a pipe
stdin: "é b\nc\n"
command: [python, "${{ here }}/fixtures/subject.py", piped]
steps:
  - expect: {screen: "7 bytes ['é', 'b', 'c'] False True", exit: 0}
---
name: cmd.exe is driven
command: cmd /d
steps:
  - expect: "root>"
  - submit: set /a 6*7+1000
  - expect: {output: "1042"}
  - submit: exit 7
  - expect: {exit: 7}
---
name: shell, setup and files
files: {in.txt: "from files\n"}
setup: ['echo "from  setup"> made.txt']
env: {greeting: hello}
shell: type in.txt made.txt && echo %GREETING% "a & b" && exit 5
steps:
  - expect:
      screen: [from files, '"from  setup"', 'hello "a & b"']
      files: {made.txt: from  setup}
      exit: 5
---
name: the home and temporary folders are the run's own
command:
  - python
  - -c
  - |
    import os, socket, tempfile
    run = os.path.dirname(os.getcwd())
    for folder in (os.path.expanduser("~"), tempfile.gettempdir()):
        print(os.path.relpath(folder, run))
steps:
  - expect: {rows: {1: {equals: home}, 2: {equals: tmp}}, exit: 0}
---
name: backslashes in a command are part of its paths
command: python .\fixtures\echo.py C:\temp\new \\host\share a\ b
files: {fixtures/echo.py: "import sys; print(*sys.argv[1:], sep='|')"}
steps:
  - expect: {screen: 'C:\temp\new|\\host\share|a b', exit: 0}
