"""Render an approval card as plain text, so that quoted content cannot imitate its lines."""

import re

from protocol.approvals import Approval

_LEAST_LABEL_WIDTH = 9


def card_text(approval: Approval, *, aligned: bool = False) -> str:
    card = approval.card
    assert card is not None
    widths = [_LEAST_LABEL_WIDTH, *(len(it.label) + 1 for it in card.fields)]
    label_width = max(widths) if aligned else 0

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
