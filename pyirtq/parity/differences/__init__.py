"""Differences from R. A family has a TOML file of records and a module of `PREDICATES`."""
