from launcher.runtime import Runtime, digests
from launcher.settings import Settings
from ops.settings_mismatch import compare_settings
from protocol.message import Address


def test_a_release_with_other_settings_is_not_taken_for_a_changed_file(capsys):
    address = Address(0, b"key")
    older = digests(Settings(), address.key)
    del older["[mcp] call_seconds"]
    compare_settings(Runtime("home", 0, address, "mark", older), Settings())
    warning = capsys.readouterr().err
    assert "Another release" in warning
    assert "call_seconds" not in warning
