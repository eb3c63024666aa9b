"""The `hiro` and `hiro-supervisor` commands. Only what docs/interface.md lists is public."""
