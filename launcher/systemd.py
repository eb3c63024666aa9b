"""Send sd_notify status messages when systemd started Hiro."""

import os
import socket
import sys
from contextlib import suppress


def notify(state: str) -> None:
    address = os.environ.get("NOTIFY_SOCKET")
    if sys.platform == "linux" and address:
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.setblocking(False)
            manager.sendto(state.encode(), f"\0{address[1:]}" if address[0] == "@" else address)
