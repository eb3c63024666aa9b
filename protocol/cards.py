"""Render an approval card as plain text, so that quoted content cannot imitate its lines."""

import re

from protocol.approvals import Approval


def card_text(approval: Approval, label_width: int = 0) -> str:
    card = approval.card
    assert card is not None

    def labelled(label: str, value: str | tuple[str, ...]) -> str:
        text = value if isinstance(value, str) else ", ".join(value)
        return f"{label + ':':{label_width or ''}} {marked(text)}"

    lines = [card.heading, *(labelled(it.label, it.value) for it in card.fields)]
    lines += [f"| {marked(card.body)}"] if card.body else []
    lines += [labelled("WARNING", warning) for warning in approval.warnings]
    return "\n".join([*lines, labelled("Expires", f"{approval.expires_at:%Y-%m-%d %H:%M}")])


def marked(text: str, indent: str = "") -> str:
    """Prefix every line after the first with a bar."""
    return f"\n{indent}| ".join(re.split("[\n\u2028\u2029]", text))
