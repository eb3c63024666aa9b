"""Internal. Settings, the home folder, and all that differs between operating systems."""
