# btop runs together keys that come in quick succession, so a check follows each.
name: btop hides a pane, and shows its keys
command: btop --utf-force
needs: btop
only_on: linux
constraints: {terminal: 120x40}
regions:
  memory: {box: [mem, disks]}
  processes: {title: per-core}
steps:
  - within: memory
    expect: {screen: {ordered: ["Total:", Used, Free], absent: "Pid:"}}
  - within: processes
    expect: {rows: {1: {ordered: ["Pid:", "Program:", Cpu%]}}}
  - press: e
  - within: processes
    expect: {rows: {1: {contains: "Tree:", absent: "Pid:"}}}
  - press: "2"
  - expect: {screen: {absent: "Available:"}}
  - press: h
  # The graphs behind it move on, and the help stands still.
  - snapshot: {name: help, within: {box: [help, "Key:"], rows: 1..4}}
  - press: q
  - expect: {screen: {absent: "Key:"}}
  - press: q
  - expect: {exit: 0}
