# `make test-wine` sets up Wine with these; they hold no tests of pytest's.
collect_ignore = ["wine"]
