"""Arguments for the calendar, mail, reminder and account commands."""

import argparse

from ops.cli import Commands

_WHEN = "such as 'Friday at 9', 'in 20 minutes' or 'every weekday at 7:30'"


def declare(commands: Commands) -> None:
    commands.add("today", "reminders.today", "Show the day's events, tasks and what awaits you.")
    _calendar(commands.group("calendar", "Look at your calendar, fill it, or change it."))
    _mail(commands.group("mail", "Search your mailbox, fill it, or write."))
    _reminders(commands)
    _connect(commands.group("connect", "Connect an account, if it passes its gates."))
    _accounts(commands)


def _calendar(calendar: Commands) -> None:
    events = calendar.add("list", "agenda.list_events", "List the events of some days.")
    events.add_argument("--from", dest="first", default="today", metavar="DATE")
    events.add_argument("--to", dest="end", metavar="DATE", help="not included; default: a week on")
    read = calendar.add(
        "import", "agenda.take_in", "Read an .ics file, or a folder or zip of them."
    )
    read.add_argument("path", metavar="FILE")
    read.set_defaults(kind="calendar")
    export = calendar.add("export", "agenda.export", "Write the whole calendar as an .ics file.")
    export.add_argument("path", metavar="FILE", nargs="?", default="-", help="default: the output")
    export.add_argument("--force", action="store_true", help="replace the file if it exists")
    add = calendar.add("add", "agenda.add_event", "Ask for approval to book an event.")
    add.add_argument("title", metavar="TITLE")
    add.add_argument("--location", default="", metavar="L")
    add.add_argument("--description", default="", metavar="D")
    add.add_argument("--repeat", metavar="RULE", help="such as 'every Friday until 1 June'")
    change = calendar.add(
        "change", "agenda.change_event", "Ask for approval to change an event's details."
    )
    change.add_argument("--title", metavar="T")
    change.add_argument("--location", metavar="L", help="'' removes it")
    change.add_argument("--description", metavar="D", help="'' removes it")
    for parser, flag in ((add, "--invite"), (change, "--invite"), (change, "--uninvite")):
        parser.add_argument(
            flag, action="append", default=[], metavar="ADDRESS", help="or a name; once for each"
        )
    answer = calendar.add("answer", "agenda.answer", "Ask for approval to answer an invitation.")
    free = calendar.add("free", "agenda.free_times", "List the working hours that are free.")
    free.add_argument("when", metavar="DAYS", nargs="?", default="today", help="default: today")
    show = calendar.add("show", "agenda.show_event", "Show one event, with all its details.")
    move = calendar.add("move", "agenda.move_event", "Ask for approval to move an event.")
    cancel = calendar.add("cancel", "agenda.cancel_event", "Ask for approval to cancel an event.")
    for parser in (cancel, change, answer):
        parser.add_argument("--series", action="store_true", help="all its occurrences")
    dismiss = calendar.add("dismiss", "agenda.dismiss", "Stop counting an unreadable event.")
    for parser in (show, move, cancel, change, answer, dismiss):
        parser.add_argument("id", type=int, metavar="ID")
    answer.add_argument("answer", choices=("accept", "decline", "maybe"))
    for parser in (add, move):
        parser.add_argument("when", metavar="WHEN", help="such as 'Friday 2-3pm'")
        parser.add_argument("--anyway", action="store_true", help="even if the time is taken")
    undo = calendar.add("undo", "agenda.undo", "Take back a change to the calendar.")
    undo.add_argument("id", type=int, nargs="?", metavar="APPROVAL", help="default: the latest")


def _mail(mail: Commands) -> None:
    search = mail.add("search", "mail.search", "Find mail by its words, sender or recipients.")
    search.add_argument("query", metavar="QUERY", nargs="+")
    search.add_argument("--limit", type=int, default=100, metavar="N", help="default: 100")
    inbox = mail.add("list", "mail.list_mail", "Show the latest mail that you received.")
    inbox.add_argument("--unread", action="store_true", help="only what you have not read")
    inbox.add_argument(
        "--awaiting-reply", action="store_true", help="only recent mail that you have not answered"
    )
    inbox.add_argument("--unanswered", action="store_true", help="your own, with no reply yet")
    inbox.add_argument("--limit", type=int, default=20, metavar="N", help="default: 20")
    mail.add("show", "mail.show", "Show one mail.").add_argument("id", type=int, metavar="ID")
    read = mail.add("import", "agenda.take_in", "Read .eml, mbox or Maildir, or a folder of them.")
    read.add_argument("path", metavar="PATH")
    read.set_defaults(kind="mail")
    thread = mail.add("thread", "mail.thread", "Show a mail's thread, the oldest first.")
    save = mail.add("save", "mail.save", "Save one of a mail's attachments.")
    event = mail.add("add-event", "mail.add_event", "Ask to put its invitation in the calendar.")
    for parser in (thread, save, event):
        parser.add_argument("id", type=int, metavar="ID")
    save.add_argument("name", nargs="?", metavar="NAME", help="or its number, if it has several")
    save.add_argument("--to", default=".", metavar="PATH", help="a file or a folder; default: here")
    save.add_argument("--force", action="store_true", help="replace a file that is there")
    _drafts(mail)


def _drafts(mail: Commands) -> None:
    people, text = "addresses or names, with commas", "the text, or - to read it from input"
    mail.add("drafts", "drafts.list_drafts", "Show the drafts.")
    draft = mail.add("draft", "drafts.draft", "Write a draft.")
    draft.add_argument("to", metavar="TO", help=people)
    draft.add_argument("subject", metavar="SUBJECT")
    reply = mail.add("reply", "drafts.reply", "Draft a reply, in that mail's thread.")
    reply.add_argument("id", type=int, metavar="ID")
    reply.add_argument("--all", action="store_true", help="to everyone in it but you")
    for parser in (draft, reply):
        parser.add_argument("body", metavar="BODY", help=text)
    forward = mail.add("forward", "drafts.forward", "Draft a mail that passes one on.")
    forward.add_argument("id", type=int, metavar="ID")
    forward.add_argument("to", metavar="TO", help=people)
    forward.add_argument("--body", default="", metavar="TEXT", help="your words above it, or -")
    edit = mail.add("edit", "drafts.edit", "Change a draft. What you give replaces what it has.")
    edit.add_argument("--body", metavar="TEXT", help=text)
    edit.add_argument("--subject", metavar="TEXT")
    edit.add_argument("--to", action="append", metavar="TO", help=people)
    edit.add_argument("--detach", action="append", default=[], metavar="NAME", help="repeatable")
    for parser in (draft, reply, forward, edit):
        parser.add_argument("--cc", action="append", metavar="TO", help=people)
        parser.add_argument("--bcc", action="append", metavar="TO", help="hidden from the others")
        parser.add_argument(
            "--attach", action="append", default=[], metavar="FILE", help="repeatable"
        )
    for parser in (forward, edit):
        parser.add_argument(
            "--with-attachments", action="store_true", help="attach the forwarded mail's own"
        )
    discard = mail.add("discard", "drafts.discard", "Discard a draft.")
    mail.add("undo", "drafts.undo", "Take back the last command that changed a draft.")
    send = mail.add("send", "drafts.send", "Ask for approval to send a draft.")
    for parser in (edit, discard, send):
        parser.add_argument("id", type=int, metavar="DRAFT")


def _reminders(commands: Commands) -> None:
    reminders = commands.group("reminders", "Keep your reminders, without the model.")
    listing = reminders.add("list", "reminders.list_reminders", "List those that are to come.")
    listing.add_argument("--all", action="store_true", help="the delivered and cancelled ones too")
    add = reminders.add("add", "reminders.add", "Set a reminder.")
    add.add_argument("text", metavar="TEXT")
    add.add_argument("when", metavar="WHEN", nargs="+", help=_WHEN)
    edit = reminders.add("edit", "reminders.edit", "Change a reminder's text or time.")
    edit.add_argument("id", type=int, metavar="ID")
    edit.add_argument("--text")
    edit.add_argument("--when", help=_WHEN)
    snooze = reminders.add("snooze", "reminders.snooze", "Make a reminder come again later.")
    snooze.add_argument("id", type=int, metavar="ID")
    snooze.add_argument("when", metavar="WHEN", nargs="*", help="default: 10 minutes")
    cancel = reminders.add("cancel", "reminders.cancel", "Cancel a reminder.")
    cancel.add_argument("id", type=int, metavar="ID")
    told = commands.add("notifications", "reminders.notifications", "Show what Hiro has told you.")
    told.add_argument("--limit", type=int, default=20, metavar="N", help="default: 20")


def _connect(connect: Commands) -> None:
    calendar = connect.add(
        "calendar", "accounts.connect_account", "Connect a CalDAV account, or an .ics feed."
    )
    calendar.add_argument(
        "url",
        metavar="URL",
        nargs="?",
        default="",
        help="or your mail address at a known provider; default: ask for a feed's address",
    )
    calendar.add_argument("--user", default="", help="for CalDAV; without it, URL is a feed")
    calendar.add_argument("--calendar", default="", metavar="NAME", help="where new events go")
    mail = connect.add("mail", "accounts.connect_account", "Connect an IMAP and SMTP account.")
    mail.add_argument(
        "url", metavar="URL", help="imaps://HOST, imap://HOST for STARTTLS, or your mail address"
    )
    mail.add_argument("--smtp", default="", metavar="URL", help="smtps://HOST, or smtp://HOST")
    mail.add_argument("--user", default="", help="needed with a server's URL")
    for parser in (calendar, mail):
        parser.add_argument("--address", help="your mail address, if it is not the user name")
        parser.add_argument(
            "--provider",
            choices=("gmail", "outlook", "microsoft365", "icloud", "fastmail"),
            help="for an address at a domain of your own",
        )
        secret = parser.add_mutually_exclusive_group()
        secret.add_argument("--client-id", metavar="ID", help="sign in by OAuth, with your client")
        secret.add_argument("--password-command", metavar="CMD", help="default: use the keyring")
        secret.add_argument("--token-command", metavar="CMD", help="prints an OAuth access token")
        if parser is calendar:
            secret.add_argument("--url-command", metavar="CMD", help="prints a feed's address")
        parser.add_argument(
            "--allow-host",
            action="append",
            default=[],
            metavar="HOST[:PORT]",
            help="another server",
        )
        _rights(parser)
        _oauth(parser)
    phone = connect.add("phone", "accounts.connect_account", "Connect a push service, by Apprise.")
    phone.add_argument(
        "--url-command", dest="password_command", metavar="CMD", help="default: use the keyring"
    )
    phone.add_argument("--write", action="store_true", default=None, help="let Hiro push to it")
    for kind, parser in {
        "calendar": calendar,
        "mail": mail,
        "phone": phone,
        **_chats(connect),
    }.items():
        parser.add_argument("--name", default=kind, help=f"default: {kind}")
        parser.add_argument("--ca-file", metavar="FILE", help="trust only these certificates")
        parser.set_defaults(kind=kind)
    calendar.set_defaults(smtp="")
    mail.set_defaults(calendar="")
    phone.set_defaults(url="", smtp="", calendar="", user="", address=None, token_command=None)
    phone.set_defaults(read=False, remote_model=False, allow_host=())
    phone.set_defaults(provider=None, client_id=None)


def _chats(connect: Commands) -> dict[str, argparse.ArgumentParser]:
    telegram = connect.add("telegram", "accounts.connect_chat", "Chat with Hiro on Telegram.")
    telegram.add_argument(
        "--url", default="https://api.telegram.org", help="for a Bot API server of your own"
    )
    matrix = connect.add("matrix", "accounts.connect_chat", "Chat with Hiro on Matrix.")
    matrix.add_argument("url", metavar="URL", help="the homeserver of an account that is Hiro's")
    matrix.add_argument("--owner", required=True, metavar="ID", help="yours: @ann:example.org")
    secret = matrix.add_mutually_exclusive_group()
    secret.add_argument("--user", help="Hiro's, to sign in by password; default: ask for a token")
    for group in (telegram, secret):
        group.add_argument("--token-command", metavar="CMD", help="default: use the keyring")
    for parser in (telegram, matrix):
        parser.add_argument("--read", action="store_true", help="let Hiro take your requests there")
        parser.add_argument("--write", action="store_true", help="let Hiro send to you there")
        parser.set_defaults(remote_model=False)
    return {"telegram": telegram, "matrix": matrix}


def _oauth(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("with --client-id")
    for flag, summary in (
        ("--client-secret", "ask for the client's secret, as for Google"),
        ("--device-code", "sign in on any device, with a code"),
        ("--no-browser", "only print the link"),
    ):
        group.add_argument(flag, action="store_true", help=summary)
    group.add_argument("--oauth-url", metavar="URL", help="the authorization or device endpoint")
    group.add_argument("--oauth-token-url", metavar="URL", help="the token endpoint")
    group.add_argument("--oauth-scope", metavar="SCOPES", help="with spaces between them")


def _accounts(commands: Commands) -> None:
    erase = commands.add("disconnect", "accounts.disconnect", "Erase an account and Hiro's copy.")
    erase.add_argument("name", metavar="NAME")
    accounts = commands.group("accounts", "Look after the accounts that are connected.")
    accounts.add("list", "accounts.list_accounts", "Show each, and when it last synced.")
    for name, summary in (("check", "Run the gates again."), ("sync", "Fetch what has changed.")):
        parser = accounts.add(name, f"accounts.{name}", summary)
        parser.add_argument("name", metavar="NAME", nargs="?", help="default: all")
    again = accounts.add("sign-in", "accounts.sign_in_again", "Renew an account's OAuth sign-in.")
    again.add_argument("name", metavar="NAME")
    again.add_argument("--no-browser", action="store_true", help="only print the link")
    pair = accounts.add("pair", "accounts.pair", "Unpair a chat, and show a new code for it.")
    pair.add_argument("name", metavar="NAME")
    allow = accounts.add("allow", "accounts.allow", "Change what Hiro may do with an account.")
    allow.add_argument("name", metavar="NAME")
    _rights(allow)
    accounts.add("audit", "accounts.audit", "Show the log of all that was done with accounts.")


def _rights(parser: argparse.ArgumentParser) -> None:
    for flag, summary in (
        ("--read", "let Hiro keep a copy"),
        ("--write", "let Hiro do there what you approve"),
        ("--remote-model", "let a model on another machine see what Hiro reads"),
    ):
        parser.add_argument(flag, action=argparse.BooleanOptionalAction, help=summary)
