# `make demo` puts a python3 that has Textual and prompt_toolkit on the PATH.
needs: python3
copy: fixtures
