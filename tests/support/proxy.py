"""nginx on loopback, with HTTPS before a plain server."""

import os
import shutil

from tests.support.servers import Certificates, Daemon, free_port

NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")

_SETTINGS = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path temp; proxy_temp_path temp;
    fastcgi_temp_path temp; scgi_temp_path temp; uwsgi_temp_path temp;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate server.pem;
        ssl_certificate_key server.pem;
        location / {{
            proxy_pass {upstream};
            proxy_set_header Host $http_host;
        }}
    }}
}}
"""


class Nginx(Daemon):
    def __init__(self, folder, upstream):
        self.folder, self.port = folder, free_port()
        Certificates().issued.private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        (folder / "nginx.conf").write_text(_SETTINGS.format(port=self.port, upstream=upstream))
        self.start([NGINX, "-e", "stderr", "-p", folder, "-c", folder / "nginx.conf"], self.port)
