"""Setting Hiro up, as both the commands and the Settings page do it."""
