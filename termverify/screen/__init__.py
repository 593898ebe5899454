"""The terminal emulator: bytes to cells, and input to bytes. No I/O."""
