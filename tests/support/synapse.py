"""A real Matrix homeserver on loopback, and its users."""

import json
import shutil
import subprocess
import uuid

import httpx2

from tests.support.servers import PASSWORD, Daemon, free_port
from tests.support.waiting import until

SYNAPSE = shutil.which("synapse_homeserver")
_UNLIMITED = {"per_second": 1000, "burst_count": 1000}


class Synapse(Daemon):
    def __init__(self, folder):
        port, self.folder = free_port(), folder
        self.url = f"http://127.0.0.1:{port}"
        listener = {"port": port, "bind_addresses": ["127.0.0.1"], "type": "http"}
        settings = {
            "server_name": "localhost",
            "report_stats": False,
            "listeners": [{**listener, "resources": [{"names": ["client"]}]}],
            "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
            "media_store_path": str(folder / "media"),
            "signing_key_path": str(folder / "signing.key"),
            "macaroon_secret_key": uuid.uuid4().hex,
            "trusted_key_servers": [],
            "federation_domain_whitelist": [],
            "enable_registration": True,
            "enable_registration_without_verification": True,
            "bcrypt_rounds": 4,
            "rc_registration": _UNLIMITED,
            "rc_message": _UNLIMITED,
        }
        (file := folder / "homeserver.yaml").write_text(json.dumps(settings))
        subprocess.run([SYNAPSE, "-c", file, "--generate-keys"], check=True, capture_output=True)
        self.start([SYNAPSE, "-c", file], port)


class User:
    def __init__(self, synapse, name):
        self.http = httpx2.Client(base_url=f"{synapse.url}/_matrix/client/v3", trust_env=False)
        dummy = {"type": "m.login.dummy"}
        made = self.call("POST", "register", username=name, password=PASSWORD, auth=dummy)
        self.id, self.token, self.room = made["user_id"], made["access_token"], ""
        self.http.headers["Authorization"] = f"Bearer {self.token}"

    def call(self, method, path, **body):
        reply = self.http.request(method, path, json=None if method == "GET" else body)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def accept(self):
        def invitations():
            return self.call("GET", f"sync?timeout={uuid.uuid4().int % 50}").get("rooms", {})

        (self.room,) = until(lambda: invitations().get("invite"))
        self.call("POST", f"rooms/{self.room}/join")

    def send(self, kind, content):
        return self.call("PUT", f"rooms/{self.room}/send/{kind}/{uuid.uuid4()}", **content)[
            "event_id"
        ]

    def write(self, text, **more):
        return self.send("m.room.message", {"msgtype": "m.text", "body": text, **more})

    def react(self, event, key):
        relation = {"rel_type": "m.annotation", "event_id": event["event_id"], "key": key}
        return self.send("m.reaction", {"m.relates_to": relation})

    def heard(self):
        events = self.call("GET", f"rooms/{self.room}/messages?dir=f&limit=1000")["chunk"]
        return [it for it in events if it["type"] == "m.room.message" and it["sender"] != self.id]

    def await_text(self, words):
        return until(lambda: [it for it in self.heard() if words in it["content"]["body"]])[0]
