"""The `pyirtq` command: parse, call, print."""
