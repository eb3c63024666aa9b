"""A home with a vault of notes, and a record of each kind that the word "café" finds."""

from datetime import timedelta

from protocol import lists, memory
from tests.web.sample_home import HOSTILE, NOW

PAGES = (
    *("/notes", "/notes/note?id=house/Boiler.md", "/notes/note?id=house/Boiler.md&as_written=1"),
    *("/notes/note?id=Meters.txt", "/search", "/search?q=cafe", "/search?q=cafe&kind=mail"),
    "/search?q=zeppelin",
)
_BOILER = """---
tags: [house, heating]
updated: 2026-11-02
---
# The boiler

Serviced in May by [[Jo Vale|Jo]], whom we met at the **café**. See [the meters](../Meters.txt),
[the plan](Winter plan.md), [[Nowhere]] and [the maker](https://boilers.example/manual).

## Pressure

| When | Bar | Note |
|---|--:|---|
| Cold | 1.2 | Top it up below 1.0 |
| Hot | 1.8 | Call Jo above 2.5 |

### To top it up

1. Open both black valves
   - The left one is stiff
2. Close them at `1.2`

- [x] Bleed the radiators
- [ ] Lag the pipes

> Never leave the valves open.

```sh
heating --set 19
  --night 16
```

![The valves](https://boilers.example/valves.png)
"""
VAULT = {
    "house/Boiler.md": _BOILER,
    "house/Winter plan.md": "Drain the outside tap. Then [[Boiler#Pressure]].",
    "garden/Winter plan.md": "Prune the apple.",
    "people/Jo.md": "---\naliases: [Jo Vale]\n---\n# Jo, the plumber\n\nComes on Tuesdays.",
    "Meters.txt": "Gas    4*8*213\n  Water  # 77\nPower  19,002",
    "Clipped.md": f"# {HOSTILE}\n\n{HOSTILE} <script>window.ran=1</script> clipping \u202egpj",
}


def with_a_vault(hiro, folder):
    for name, text in VAULT.items():
        (file := folder / "vault" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
    hiro.supervisor("start")
    hiro.call(memory.FollowFolder(str(folder / "vault")))
    hiro.call(memory.SyncFolders())


def with_one_of_each(hiro, folder):
    files = {
        "calendar": "BEGIN:VCALENDAR\nBEGIN:VEVENT\nUID:cafe\nSUMMARY:Breakfast with Mira\n"
        f"LOCATION:Café Lumen\nDTSTART:{NOW + timedelta(3):%Y%m%d}T083000\n"
        "DESCRIPTION:The table by the window\nEND:VEVENT\nEND:VCALENDAR\n",
        "mail": "From: Mira Holt <mira@example.org>\nTo: ana@example.org\nSubject: Two cafés\n"
        "Date: Mon, 2 Nov 2026 09:00:00 +0000\nContent-Type: text/plain; charset=utf-8\n\n"
        "The CAFE on the corner has closed, so shall we try the new one?\n",
        "contacts": "BEGIN:VCARD\nVERSION:3.0\nFN:Rui Lume\nORG:Café Lumen\nTEL:555 0100\n"
        "END:VCARD\n",
    }
    for (kind, text), suffix in zip(files.items(), ("ics", "eml", "vcf"), strict=True):
        (file := folder / f"cafe.{suffix}").write_text(text, encoding="utf-8")
        hiro.run(kind, "import", file)
    hiro.call(lists.AddTask("Book the café", lists.Due(NOW.date())))
    hiro.call(memory.WriteClaim("usual order", "An oat latte at the café", "entered", "command"))
