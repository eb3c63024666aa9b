"""Real CalDAV, IMAP and SMTP servers on loopback, and a proxy that breaks connections to them."""

import base64
import imaplib
import os
import select
import shutil
import socket
import ssl
import subprocess
import sys
import tempfile
import threading
import uuid
from contextlib import suppress
from datetime import UTC
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from xml.etree import ElementTree

import httpx2
import icalendar
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.support.waiting import until

PASSWORD = "tulip-anvil-8841-orbit"
DOVECOT = shutil.which("dovecot", path=f"{os.environ['PATH']}:/usr/sbin")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


class Certificates:
    def __init__(self):
        authority = trustme.CA()
        self.authority = authority.cert_pem.bytes().decode()
        self.issued = authority.issue_cert("127.0.0.1", "localhost")
        self.server = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self.issued.configure_cert(self.server)


class Daemon:
    def start(self, command, port):
        with tempfile.TemporaryFile() as errors:
            self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
            until(lambda: self.process.poll() is not None or listens(port))
            errors.seek(0)
            assert self.process.poll() is None, f"{command} did not start: {errors.read()}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)


class Radicale(Daemon):
    def __init__(self):
        self.folder, self.port = Path(tempfile.mkdtemp()), free_port()
        self.users = self.folder / "users"
        self.users.write_text("")
        options = {
            "config": "",
            "server-hosts": f"127.0.0.1:{self.port}",
            "storage-filesystem-folder": self.folder / "store",
            "auth-type": "htpasswd",
            "auth-htpasswd-filename": self.users,
            "auth-htpasswd-encryption": "plain",
            "auth-delay": 0,
        }
        flags = [word for name, it in options.items() for word in (f"--{name}", str(it))]
        self.start([sys.executable, "-m", "radicale", *flags], self.port)

    def new_user(self):
        user = f"u{uuid.uuid4().hex[:8]}"
        with self.users.open("a") as file:
            file.write(f"{user}:{PASSWORD}\n")
        return Phone(self, user)


class Phone:
    """Another client of the same calendar."""

    def __init__(self, server, user):
        self.user, self.port, self.folder = user, server.port, server.folder
        self.http = httpx2.Client(
            base_url=f"http://127.0.0.1:{server.port}/{user}/",
            auth=(user, PASSWORD),
            trust_env=False,
            verify=False,
        )
        self.make_calendar("home")

    def make_calendar(self, name):
        self.http.request("MKCALENDAR", f"{name}/").raise_for_status()

    def put(self, name, text, calendar="home"):
        self.http.put(f"{calendar}/{name}", content=text).raise_for_status()

    def add(self, title, start, end, *lines, name=None):
        name = name or f"{uuid.uuid4().hex}.ics"
        first, last = (f"{it.astimezone(UTC):%Y%m%dT%H%M%SZ}" for it in (start, end))
        event = [f"UID:{name[:-4]}", f"SUMMARY:{title}", f"DTSTART:{first}", f"DTEND:{last}"]
        self.put(name, calendar_text([*event, *lines]))
        return name

    def delete(self, name):
        self.http.delete(f"home/{name}").raise_for_status()

    def texts(self):
        listing = self.http.request("PROPFIND", "home/", headers={"Depth": "1"}).content
        hrefs = {it.text for it in ElementTree.fromstring(listing).iter("{DAV:}href")}
        names = sorted(it.rpartition("/")[2] for it in hrefs if it.endswith(".ics"))
        return {name: self.http.get(f"home/{name}").text for name in names}

    def events(self):
        calendars = map(icalendar.Calendar.from_ical, self.texts().values())
        return sorted((str(it["SUMMARY"]), it.start, it.end) for c in calendars for it in c.events)


def calendar_text(*events, head=()):
    lines = ["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:-//Test//EN", *head]
    for event in events:
        lines += ["BEGIN:VEVENT", "DTSTAMP:20260101T000000Z", *event, "END:VEVENT"]
    return "\r\n".join([*lines, "END:VCALENDAR", ""])


_DOVECOT_SETTINGS = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
mail_location = maildir:~/Maildir
mail_fsync = never
protocols = imap
listen = 127.0.0.1
ssl = yes
ssl_cert = <{folder}/server.pem
ssl_key = <{folder}/server.pem
disable_plaintext_auth = no
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
auth_username_chars =
first_valid_uid = 1
default_login_user = {user}
default_internal_user = {user}
default_internal_group = {group}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
passdb {{
  driver = static
  mechanisms = plain
  args = password={password}
}}
passdb {{
  driver = {token_driver}
  mechanisms = xoauth2
  args = {token_check}
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={folder}/%u
}}
namespace inbox {{
  inbox = yes
  mailbox Enviados {{
    special_use = \\Sent
    auto = create
  }}
  mailbox Todos {{
    special_use = \\All
  }}
  mailbox Apagados {{
    special_use = \\Trash
  }}
  mailbox Esbocos {{
    special_use = \\Drafts
  }}
  mailbox Lixo {{
    special_use = \\Junk
    auto = create
  }}
}}
"""
_DOVECOT_OAUTH = """
introspection_url = {}
introspection_mode = post
username_attribute = username
active_attribute = active
active_value = true
"""
TOKEN = "ya29.token-for-the-tests"


class Dovecot(Daemon):
    def __init__(self, certificates, introspection=None):
        import grp  # Windows has neither, nor any Dovecot.
        import pwd

        # A socket's path must be short, and under root the server drops to another account.
        self.folder = Path(tempfile.mkdtemp(dir="/tmp"))
        with socket.create_server(("127.0.0.1", 0)) as held:  # Or both could get the same port.
            self.port, self.tls_port = held.getsockname()[1], free_port()
        owner = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
        group = grp.getgrgid(owner.pw_gid).gr_name
        certificates.issued.private_key_and_cert_chain_pem.write_to_path(self.folder / "server.pem")
        given = {"user": owner.pw_name, "group": group, "password": PASSWORD}
        given |= {"token_driver": "static", "token_check": f"password={TOKEN}"}
        if introspection:
            (self.folder / "oauth").write_text(_DOVECOT_OAUTH.format(introspection))
            given |= {"token_driver": "oauth2", "token_check": self.folder / "oauth"}
        (self.folder / "conf").write_text(_DOVECOT_SETTINGS.format(**vars(self), **given))
        os.chown(self.folder, owner.pw_uid, owner.pw_gid)
        drop = ["setpriv", f"--reuid={owner.pw_uid}", f"--regid={owner.pw_gid}", "--clear-groups"]
        command = [DOVECOT, "-F", "-c", self.folder / "conf"]
        self.start([*drop, *command] if os.getuid() == 0 else command, self.port)

    def new_user(self):
        return Inbox(self, f"u{uuid.uuid4().hex[:8]}@example.com")


class Inbox:
    """Another client of the same mailbox."""

    def __init__(self, server, user):
        self.user, self.port, self.tls_port = user, server.port, server.tls_port
        self.imap = imaplib.IMAP4("127.0.0.1", server.port)
        self.imap.login(user, PASSWORD)

    def deliver(self, message, folder="INBOX"):
        data = message if isinstance(message, bytes) else message.encode()
        assert self.imap.append(folder, None, None, data)[0] == "OK"

    def flag(self, number, change, flags, folder="INBOX"):
        self.imap.select(folder)
        assert self.imap.store(str(number), f"{change}FLAGS", flags)[0] == "OK"
        self.imap.unselect()

    def fetch(self, what, folder="INBOX"):
        count = int(self.imap.select(folder, readonly=True)[1][0])
        found = self.imap.fetch("1:*", what)[1] if count else []
        self.imap.unselect()
        return [it[1] if isinstance(it, tuple) else it for it in found if it != b")"]


def message_text(sender, subject, body, *headers, date="Wed, 25 Mar 2026 09:00:00 +0000"):
    known = [f"From: {sender}", "To: me@example.com", f"Subject: {subject}", f"Date: {date}"]
    return "\r\n".join([*known, *headers, "", body, ""])


class Smtp:
    """It refuses anyone called nobody, and answers DATA from `answers`, then with 250."""

    def __init__(self, certificates=None, *, implicit_tls=False):
        self.received, self.answers, self.sign_ins = [], [], []
        self.on_data = lambda: None
        self.port = free_port()
        context = certificates and certificates.server
        self._controller = Controller(
            self,
            hostname="127.0.0.1",
            port=self.port,
            server_hostname="test",
            ssl_context=context if implicit_tls else None,
            tls_context=None if implicit_tls else context,
            authenticator=self._authenticate,
            auth_require_tls=bool(context) and not implicit_tls,
        )

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    def _authenticate(self, server, session, envelope, mechanism, given):
        self.sign_ins.append(mechanism)
        return AuthResult(success=given.password == PASSWORD.encode(), handled=False)

    async def auth_XOAUTH2(self, server, words):  # noqa: N802
        self.sign_ins.append("XOAUTH2")
        good = f"\1auth=Bearer {TOKEN}\1\1".encode() in base64.b64decode(words[1])
        return AuthResult(success=good, handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        if not session.authenticated:
            return "530 Sign in first"
        if address.startswith("nobody"):
            return "550 5.1.1 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        if self.answers:
            return self.answers.pop(0)
        self.received.append(envelope)
        self.on_data()
        return "250 OK"


class PushService(ThreadingHTTPServer):
    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), _Pushed)
        self.url, self.pushed = f"json://127.0.0.1:{self.server_port}/{PASSWORD}", []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Pushed(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.pushed.append(httpx2.Response(200, content=body).json())
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


class Front(PushService):
    """Before Radicale, to play other servers. `answers` has what it says itself, by path."""

    def __init__(self, phone=None):
        super().__init__()
        self.RequestHandlerClass, self.url = _Fronted, f"http://127.0.0.1:{self.server_port}"
        self.phone, self.answers, self.asked = phone, {}, []

    def answer(self, request, body):
        """The status, the headers and the body."""
        self.asked.append(request)
        if request.path in self.answers:
            return self.answers[request.path]
        url = f"http://127.0.0.1:{self.phone.port}{request.path}"
        reply = self.phone.http.request(
            request.command, url, content=body, headers=dict(request.headers)
        )
        headers = {it: reply.headers[it] for it in ("ETag", "Location") if it in reply.headers}
        return reply.status_code, headers, reply.content


class Scheduling(Front):
    """Radicale, made to say that it sends invitations. It notes whom it would have told."""

    def __init__(self, phone, *addresses):
        super().__init__(phone)
        self.addresses, self.told, self.features = addresses, [], "calendar-auto-schedule"

    def answer(self, request, body):
        if b"calendar-user-address-set" in body:
            hrefs = "".join(f"<href>{it}</href>" for it in self.addresses)
            return 207, {}, _ADDRESS_SET.format(request.path, hrefs).encode()
        writes = request.command in ("PUT", "DELETE")
        old = (
            self.phone.http.get(f"http://127.0.0.1:{self.phone.port}{request.path}")
            if writes
            else None
        )
        status, headers, content = super().answer(request, body)
        if writes and status < 300 and request.headers["Schedule-Reply"] != "F":
            self.told += self._told(old.content if old.is_success else b"", body)
        return status, {**headers, "DAV": f"1, 2, 3, calendar-access, {self.features}"}, content

    def _told(self, old, new):
        """As sabre/dav: an organizer's guests; or a guest's organizer, if the answers differ."""
        was, now = (icalendar.Calendar.from_ical(it).events if it else [] for it in (old, new))
        organizer = (now or was)[0].get("ORGANIZER")
        if organizer in self.addresses:
            guests = (it for event in (*was, *now) for it in event.attendees)
            served = (it for it in guests if it.params.get("SCHEDULE-AGENT") != "CLIENT")
            return [str(it) for it in dict.fromkeys(served) if it not in self.addresses]
        is_answered = len(was) != len(now) or len(was[0].exdates) < len(now[0].exdates)
        return [str(organizer)] if organizer and was and is_answered else []


class _Fronted(_Pushed):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, headers, content = self.server.answer(self, body)
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_OPTIONS = do_PROPFIND = do_REPORT = do_GET = do_POST = do_PUT = do_DELETE = relay  # noqa: N815


_ADDRESS_SET = """<multistatus xmlns="DAV:" xmlns:c="urn:ietf:params:xml:ns:caldav">
<response><href>{}</href><propstat><status>HTTP/1.1 200 OK</status><prop>
<c:calendar-user-address-set>{}</c:calendar-user-address-set>
</prop></propstat></response></multistatus>"""


class Proxy:
    """Passes bytes on, until it is told to break a request before or after the server has it."""

    def __init__(self, port, tls=None):
        self._target, self._tls, self._traps = port, tls, []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port, self.down, self.sent = self._listener.getsockname()[1], False, []
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def trap(self, marker, when, act=lambda: None):
        """`when` is "before" or "after", which cut; or "meanwhile", which acts and goes on."""
        self._traps.append((marker, when, act, sprung := threading.Event()))
        return sprung

    def count(self, marker):
        return sum(chunk.count(marker) for chunk in self.sent)

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client):
        armed = None
        with suppress(OSError), client, socket.socket() as server:
            if self.down:
                return None
            server.connect(("127.0.0.1", self._target))
            client = self._tls.wrap_socket(client, server_side=True) if self._tls else client
            while True:
                for end in select.select([client, server], [], [])[0]:
                    if not (data := end.recv(1 << 20)):
                        return client.close()
                    trap = next((it for it in self._traps if it[0].lower() in data.lower()), None)
                    if end is client and trap:
                        self._traps.remove(armed := trap)
                    if armed and (end is server or armed[1] != "after"):
                        _, when, act, sprung = armed
                        act()
                        sprung.set()
                        if when != "meanwhile":
                            return client.close()
                        armed = None
                    self.sent += [data] * (end is client)
                    (server if end is client else client).sendall(data)
