"""Each server starts once, and each test has a user of its own there."""

import pytest

from tests.support import oauth, servers
from tests.support.accounts import Desk

KEYRING = """
import json, os, pathlib, keyring.backend
FILE = pathlib.Path({path!r})
class Keyring(keyring.backend.KeyringBackend):
    priority = 5
    def _all(self): return json.loads(FILE.read_text())
    def _save(self, entries):  # Whole, since a background sync may be reading it.
        (draft := FILE.with_suffix(f'.{{os.getpid()}}')).write_text(json.dumps(entries))
        draft.replace(FILE)
    def get_password(self, service, name): return self._all().get(name)
    def set_password(self, service, name, it):
        assert len(it) <= 1280, 'as on Windows'
        self._save(self._all() | {{name: it}})
    def delete_password(self, service, name):
        self._save({{k: v for k, v in self._all().items() if k != name}})
"""


@pytest.fixture(scope="session")
def certificates():
    return servers.Certificates()


@pytest.fixture(scope="session")
def radicale():
    with servers.Radicale() as server:
        yield server


@pytest.fixture(scope="session")
def dovecot(certificates):
    if servers.DOVECOT is None:
        pytest.skip("Dovecot is not installed: install the package dovecot-imapd")
    with servers.Dovecot(certificates) as server:
        yield server


@pytest.fixture
def phone(radicale):
    return radicale.new_user()


@pytest.fixture
def inbox(dovecot):
    return dovecot.new_user()


@pytest.fixture
def smtp():
    with servers.Smtp() as server:
        yield server


@pytest.fixture
def desk(tmp_path):
    with Desk(tmp_path, fresh_seconds=0) as made:
        yield made


@pytest.fixture
def vault(tmp_path):
    return vault_in(tmp_path)


def vault_in(folder):
    # The keyring library reads its choice of back end, and where that is, from this file.
    (settings := folder / "config" / "python_keyring").mkdir(parents=True)
    (vault := folder / "vault.json").write_text("{}")
    (settings / "vault.py").write_text(KEYRING.format(path=str(vault)))
    choice = f"[backend]\ndefault-keyring=vault.Keyring\nkeyring-path={settings}\n"
    (settings / "keyringrc.cfg").write_text(choice)
    return vault


@pytest.fixture(scope="session")
def authority(certificates):
    with oauth.Authority(certificates) as server:
        yield server


@pytest.fixture(scope="session")
def guarded_dovecot(certificates, authority):
    """It asks the OAuth server about each token."""
    if servers.DOVECOT is None:
        pytest.skip("Dovecot is not installed: install the package dovecot-imapd")
    with servers.Dovecot(certificates, authority.introspection) as server:
        yield server
