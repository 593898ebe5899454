# Every scenario in this folder gets its own mock service, and a home that is set up to use it.
needs: [python3]
services:
  api:
    command: python3 ${{ here }}/fixtures/mock_api.py ${{ ports.api }}
    ready: {port: "${{ ports.api }}"} # Linux can tell without this.
files:
  ~/.config/notes/config.ini: |
    [server]
    url = http://127.0.0.1:${{ ports.api }}
env:
  PATH: ${{ here }}/fixtures/bin:${{ env.PATH }}
vars:
  password: analytical-engine
secrets: ["${{ password }}"]
macros:
  login:
    - run: {command: notes login ada, stdin: "${{ password }}"}
