"""Internal, but for the two command lines: see docs/commands.md for what scripts may rely on."""
