"""Setup logic shared by the command line and the Settings page."""
