"""Rewords error messages that mention command-line flags to refer to the Settings form instead."""

import re

from msgspec import Struct

NO_KEYRING = (
    "Hiro keeps passwords and keys only in this computer's keyring, which is missing or locked. "
    "Unlock it, or install one such as GNOME Keyring. Then stop Hiro, and start it again while you "
    "are logged in at the desktop."
)
_IN_PLACE_OF = {
    r"The system's keyring is missing.*": NO_KEYRING,
    r"Put a key in HIRO_MODEL_API_KEY": "A key has a field of its own",
    r"Give it in Settings, or set HIRO_MODEL_API_KEY": "Type the right one",
    r"run `hiro model use embedded`": "use the built-in model",
    r"run `hiro model use URL`": "use a model server",
    r"set \[assistant\] owner_name": "give your name in Settings",
    r"Give this one a --name, or run `[^`]*`": "Give this one another name, or disconnect that",
    r"(To consent to that), add --remote-model": r"\1, tick its box",
    r"Add --(read, --write or both|read|write)": "Tick what Hiro may do",
    r"Add --user, or give your mail address in place of the URL": "Give the user name",
    r"(Use|For CalDAV add) --user\.": "A user name has a field of its own.",
    r"(, with --smtp|\. Add --smtp URL)": ", so give the outgoing server",
    r" with --address": "",
    r"Leave out --write(, or for CalDAV add --user)?": "Connect it only to read",
    r" or another --owner": "",
    r" ?(See `hiro accounts list`|`hiro memory evaluate` shows its figures)\.": "",
    r"The gate failed": "Hiro's test of its own search failed",
    r"connect with --ca-file": "connect it in a terminal, which can be given its certificate",
    r"A feed has no user\. Leave out --user": "That is a feed. Connect it as a calendar link",
    r"connect again with --allow-host \S+": "connect the account in a terminal, which can allow it",
    r"Connect without --write": "Connect it only to read",
    r" or --client-id": "",
    r"(for an \.ics feed) leave out --user": r"\1 connect a calendar link",
    r"(, connect with|(?<=server) add) --user": " connect it as a calendar, with a password",
}


class Done(Struct):
    """What came of a change."""

    message: str


def plainly(message: str) -> str:
    for pattern, words in _IN_PLACE_OF.items():
        message = re.sub(pattern, words, message)
    return message
