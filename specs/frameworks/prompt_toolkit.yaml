name: prompt_toolkit offers completions
command: python3 prompt_toolkit_order.py
steps:
  - expect: "order> "
  - type: co
  - expect:
      screen: {contains: [coffee, cocoa], absent: tea}
  - press: Tab
  - expect: order> coffee
  - press: Enter
  - expect:
      output: {equals: "ordered: COFFEE"}
      exit: 0
