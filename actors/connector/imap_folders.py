"""Which of a server's folders are read."""

from typing import Any, NamedTuple

from actors.connector import mail_folders

_NOT_FOLDERS = {rb"\noselect", rb"\nonexistent", rb"\flagged"}
_LEFT_OUT = {rb"\trash", rb"\junk", rb"\drafts"}


class Folders(NamedTuple):
    read: list[str]
    #: Virtual folders in `read` that mirror other folders' messages, including excluded ones.
    views: set[str]
    left_out: list[str]


def list_folders(client: Any) -> Folders:
    listed = [
        (name, (separator or b"/").decode(), {it.lower() for it in flags})
        for flags, separator, name in client.list_folders()
    ]
    bins = tuple(name + separator for name, separator, marks in listed if _LEFT_OUT & marks)
    folders, has_only_labels = Folders([], set(), []), is_gmail(client)
    for name, separator, marks in sorted(listed, key=lambda it: it[0].upper() != "INBOX"):
        path = name.lower().split(separator)
        # Proton Bridge has labels beside its folders, and a message keeps them in the trash.
        is_label = has_only_labels or path[0] == "labels"
        if _NOT_FOLDERS & marks:
            continue
        # A label of the owner's own, such as Book/Drafts, hides nothing.
        if (name + separator).startswith(bins) or (mail_folders.is_left_out(path) and not is_label):
            folders.left_out.append(name)
            continue
        folders.read.append(name)
        if is_label or rb"\all" in marks or path[-1] == "all mail":
            folders.views.add(name)
    return folders


def sent_folder(client: Any) -> str | None:
    found = client.find_special_folder(rb"\Sent")
    return None if found is None else str(found)


def is_gmail(client: Any) -> bool:
    return bool(client.has_capability("X-GM-EXT-1"))
