name: a crash comes after some work
timeout: 2s
shell: echo ready; read x; echo saved; i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done; exit 3
steps: [expect: ready, submit: go, expect: saved]
---
name: a late crash is seen by polling too
timeout: 2s
ready: poll
shell: echo ready; read x; echo saved; sleep 0.05; exit 3
steps: [expect: ready, submit: go, expect: saved]
---
name: a file equals the text only for a moment
timeout: 2s
shell: echo ready; read x; printf ok > f; sleep 0.05; echo Error >> f; read y; echo bye
steps: [expect: ready, submit: go, expect: {files: {f: {equals: ok}}}, submit: x, expect: bye]
---
name: a negative lookahead holds only for a moment
timeout: 2s
shell: echo ready; read x; echo ok; sleep 0.05; echo Error; read y
steps: [expect: ready, submit: go, expect: {output: {matches: '(?s)\A(?!.*Error).*ok'}}]
---
name: a file is JSON only for a moment
timeout: 2s
shell: echo ready; read x; echo '{"a":1}' > f; sleep 0.05; echo junk >> f; read y
steps: [expect: ready, submit: go, expect: {files: {f: {json: {a: 1}}}}]
---
name: a count is right only for a moment
timeout: 2s
shell: echo a; sleep 0.1; echo a; read y
steps: [expect: {screen: {count: {a: 1}}}]
---
name: the bell rings once more
timeout: 2s
shell: echo r; read x; printf '\a'; sleep 0.1; printf '\a'; read y
steps: [expect: r, submit: x, expect: {bell: 1}]
---
name: a log equals the text only for a moment
timeout: 2s
setup: mkfifo p
services: {s: {shell: "read x < p; echo ok; sleep 0.1; echo Error; exec sleep 999"}}
steps: [run: {shell: "echo > p"}, expect: {logs: {s: {equals: ok}}}]
---
name: a child prints an error after the program's exit
timeout: 2s
shell: trap '' HUP; (sleep 0.2; echo Error) & echo ok
steps: [expect: {exit: 0, screen: {absent: Error}}]
---
name: a child that outlives the program is waited for by polling too
timeout: 2s
ready: poll
shell: trap '' HUP; (sleep 0.2; touch f) & echo ok
steps: [expect: {exit: 0, files: {f: {exists: false}}}]
---
name: an error flashes on the alternate screen
timeout: 2s
shell: echo ready; read x; printf '\033[?1049hError\033[?1049l'; read y
steps: [expect: ready, submit: go, expect: {output: {absent: Error}}]
