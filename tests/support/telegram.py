"""A stand-in for Telegram's Bot API, from its documentation, with its limits on length and rate."""

import itertools
import json
import math
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.waiting import until

TOKEN = "7001:AAH-stand-in_token-0123456789abcdefg"
OWNER, STRANGER = 501, 666


class ApiError(Exception):
    def __init__(self, status, description, **parameters):
        self.status = status
        self.body = {"ok": False, "error_code": status, "description": description}
        self.body |= {"parameters": parameters} if parameters else {}


class Telegram(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.sent, self.answered, self.refusals = [], [], []
        #: For the next calls of sendMessage.
        self.errors = []
        self.webhook, self.token = "", TOKEN
        #: A chat takes one message a second, after a short burst.
        self.burst = self._room = 3
        self._sent_at = time.monotonic()
        self._updates, self._poll = [], None
        self._update_ids, self._ids = itertools.count(900), itertools.count(1)
        self._changed = threading.Condition()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def deliver(self, update):
        with self._changed:
            self._updates.append({**update, "update_id": next(self._update_ids)})
            self._changed.notify_all()
        return update

    def write(self, text, sender=OWNER, field="message", **more):
        message = {"message_id": next(self._ids), "date": int(time.time()), "from": _user(sender)}
        message |= {"chat": {"id": sender, "type": "private"}, **({"text": text} if text else {})}
        return self.deliver({field: message | more})

    def press(self, card, button, sender=OWNER):
        (row,) = card["reply_markup"]["inline_keyboard"]
        (data,) = (it["callback_data"] for it in row if it["text"] == button)
        press = {"id": f"press{next(self._ids)}", "from": _user(sender), "data": data}
        return self.deliver({"callback_query": {**press, "message": card}})

    def await_taken(self):
        until(lambda: not self._updates)

    def await_text(self, words, after=0):
        return until(lambda: [it for it in self.sent[after:] if words in it["text"]])[0]

    def getMe(self):  # noqa: N802
        return {"id": 7001, "is_bot": True, "first_name": "Hiro", "username": "anns_hiro_bot"}

    def getWebhookInfo(self):  # noqa: N802
        return {"url": self.webhook, "pending_update_count": len(self._updates)}

    def getUpdates(self, offset=0, timeout=0, limit=100, allowed_updates=()):  # noqa: N802
        """It gives every kind of update, as the real one does of those that were waiting."""
        with self._changed:
            self._updates = [it for it in self._updates if it["update_id"] >= offset]
            self._poll = mine = object()
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._updates or self._poll is not mine, timeout)
            if self._poll is not mine:
                raise ApiError(409, "Conflict: terminated by other getUpdates request")
            return self._updates[:limit]

    def answerCallbackQuery(self, callback_query_id):  # noqa: N802
        self.answered.append(callback_query_id)
        return True

    def sendMessage(self, chat_id, text, entities=(), **more):  # noqa: N802
        length, now = len(text.encode("utf-16-le")) // 2, time.monotonic()
        rows = more.get("reply_markup", {}).get("inline_keyboard", ())
        if self.errors:
            raise self.errors.pop(0)
        if not text.strip() or length > 4096:
            raise ApiError(400, f"Bad Request: message {'is too long' if length else 'is empty'}")
        if any(it["offset"] + it["length"] > length for it in entities):
            raise ApiError(400, "Bad Request: entity ends after the end of the text")
        if any(len(it["callback_data"].encode()) > 64 for row in rows for it in row):
            raise ApiError(400, "Bad Request: BUTTON_DATA_INVALID")
        self._room, self._sent_at = min(self._room + now - self._sent_at, self.burst), now
        if self._room < 1:
            wait = math.ceil(1 - self._room)
            raise ApiError(429, f"Too Many Requests: retry after {wait}", retry_after=wait)
        self._room -= 1
        chat = {"id": chat_id, "type": "private"}
        message = {"message_id": next(self._ids), "date": int(time.time()), "chat": chat}
        self.sent.append({**message, "text": text, "entities": entities, **more, "at": now})
        return self.sent[-1]


def _user(number):
    return {"id": number, "is_bot": False, "first_name": "Ann", "username": f"user{number}"}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        _, bot, method = self.path.split("/")
        with suppress(OSError, json.JSONDecodeError):  # The caller was killed.
            arguments = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            try:
                if bot != f"bot{self.server.token}":
                    raise ApiError(401, "Unauthorized")
                status, body = (
                    200,
                    {"ok": True, "result": getattr(self.server, method)(**arguments)},
                )
            except ApiError as error:
                status, body = error.status, error.body
                self.server.refusals.append((method, status, time.monotonic()))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


def connect(hiro, telegram, **options):
    """Gives the code, or if there is none what the command reported."""
    (file := hiro.home.path.parent / "bot-token").write_text(TOKEN)
    flags = ("--url", telegram.url, "--token-command", f"cat {file}", "--read", "--write")
    reported = hiro.json("connect", "telegram", *flags, **options)
    return reported["pairing"]["code"] if reported.get("pairing") else reported


def pair(hiro, telegram, code=None):
    before = len(telegram.sent)
    telegram.write(f"/start {code or hiro.json('accounts', 'pair', 'telegram')['code']}")
    return telegram.await_text("is paired with", before)
