"""A model hub on loopback."""

import hashlib
import json
import random
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from actors.model_agent.model.catalog import ENCODER

CONTENT = b"GGUF" + random.Random(1).randbytes(3_000_000)


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        known = self.path.startswith(tuple(f"/{it}/" for it in self.server.repos))
        self.send_response(200 if known else 403)
        self.send_header("ETag", f'"{hashlib.sha256(CONTENT).hexdigest()}"')
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("Content-Length", str(self.server.size))
        self.end_headers()

    def do_GET(self):
        if self.path.startswith(f"/api/models/{ENCODER.repo}/"):
            self.send_response(200)
            self.end_headers()
            listing = {"id": ENCODER.repo, "siblings": [{"rfilename": "model.safetensors"}]}
            return self.wfile.write(json.dumps(listing).encode())
        if "/resolve/" not in self.path:
            return self.send_error(403)
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.server.starts.append(start)
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(CONTENT) - start))
        self.end_headers()
        with suppress(OSError):
            if self.server.gate and not start:
                self.wfile.write(CONTENT[:2_000_000])
                self.server.gate.hold()
            else:
                self.wfile.write(self.server.content[start:])
        return None

    def log_message(self, *_):
        pass


@contextmanager
def serving(hiro, *repos):
    """That Hiro is set to fetch its model here. The hub has `repos` besides its own."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.size, server.content, server.gate, server.starts = len(CONTENT), CONTENT, None, []
        server.repos = ("some/model", ENCODER.repo, *repos)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        hiro.env.pop("HIRO_MODEL_URL", None)
        hiro.env |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HUB_OFFLINE": "0"}
        hiro.env |= {"NO_PROXY": "127.0.0.1"}
        yield server
        server.shutdown()
