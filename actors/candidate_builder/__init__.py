"""The process that tries patches in disposable worktrees."""
