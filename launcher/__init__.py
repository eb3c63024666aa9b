"""Internal. Settings, the home folder, child processes, sandboxes and other OS-specific code."""
