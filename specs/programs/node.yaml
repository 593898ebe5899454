name: node completes a name and awaits a promise
command: node
needs: node
steps:
  - expect: "> "
  - submit: "const teapot = {cups: 6}"
  - type: teap
  - press: Tab
  - submit: .cups * 7
  - expect: {output: "42"}
  - submit: await new Promise(done => setTimeout(done, 200, "brew" + "ed"))
  - expect: {output: brewed}
  - press: Ctrl+D
  - expect: {exit: 0}
