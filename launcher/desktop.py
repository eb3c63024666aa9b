"""Show desktop notifications. The text is passed as data, never as part of a script."""

import html
import sys
from pathlib import Path

from launcher import process
from launcher.account_settings import DESKTOP
from protocol.cancel import Cancel
from protocol.errors import Code, HiroError

_SECONDS = 15.0
_POWERSHELL = """Add-Type -AssemblyName System.Windows.Forms, System.Drawing
$icon = New-Object System.Windows.Forms.NotifyIcon
$icon.Icon, $icon.Visible = [System.Drawing.SystemIcons]::Information, $true
$icon.ShowBalloonTip(8000, $env:HIRO_TITLE, $env:HIRO_TEXT, 'Info')
Start-Sleep 8
$icon.Dispose()"""


def show(title: str, text: str, cancel: Cancel) -> None:
    """Show a notification, or do nothing if there is no desktop."""
    title, text = (it.replace("\0", "") for it in (title, text))
    variables = process.inherited(DESKTOP)
    if sys.platform == "darwin":
        script = (
            "on run a",
            "display notification (item 2 of a) with title (item 1 of a)",
            "end run",
        )
        command = ["osascript", *(it for line in script for it in ("-e", line)), "--", title, text]
    elif sys.platform == "win32":
        command = ["powershell", "-NoProfile", "-Command", _POWERSHELL]
        variables |= {"HIRO_TITLE": title, "HIRO_TEXT": text}
    elif {"DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY"} & set(variables):
        # The text is read as markup, and its backslashes as escapes.
        plain = html.escape(text, quote=False).replace("\\", "\\\\")
        command = ["notify-send", "--app-name=Hiro", "--", title, plain]
    else:
        return
    code, said = process.run(command, Path.home(), variables, seconds=_SECONDS, cancel=cancel)
    if code != 0:
        reason = " ".join(said.split())[-200:].rstrip(".") or "it gave no reason"
        raise HiroError(Code.UNAVAILABLE, f"{command[0]} failed: {reason}.")
