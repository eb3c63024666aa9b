from tests.support.waiting import until


def test_notes_are_added_listed_read_and_followed(api, tmp_path):
    once = {"json": {"text": "Meter 48213"}, "headers": {"Idempotency-Key": "the-same-note"}}
    added, again = (api.post("/api/memory/notes", **once).json() for _ in range(2))
    assert added == again
    assert api.get("/api/memory/notes?limit=1").json()[0]["id"] == added["name"]
    assert api.get(f"/api/memory/notes/{added['id']}").json()["text"] == "Meter 48213"

    for path in ("relative", "/\0", str(tmp_path / "none")):
        assert api.post("/api/memory/folders", json={"path": path}).status_code == 400
    (tmp_path / "Boiler.md").write_text("Serviced in May.")
    folder = {"path": str(tmp_path)}
    api.post("/api/memory/folders", json=folder).raise_for_status()
    until(lambda: api.get("/api/memory/folders").json()[0]["notes"] == 1)
    api.post("/api/memory/folders/unfollow", json=folder).raise_for_status()
    assert api.get("/api/memory/folders").json() == []
