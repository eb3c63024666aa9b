"""The calculator tool. Its expression is parsed, never executed."""

import ast
import decimal
import operator
import re
from collections.abc import Callable
from decimal import Decimal
from typing import ClassVar

from actors.assistant.policy.decision import Effect
from actors.assistant.tools.tool import Context, Found, Tool
from protocol.errors import Code, HiroError

_MAX_CHARACTERS = 500
_OPERATORS: dict[type[ast.operator], Callable[[Decimal, Decimal], Decimal]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
}
_SPELLINGS = (
    (r"[$€£]|(?<=\d),(?=\d{3}\b)", ""),
    (r"%\s*of\b", "/100*"),
    (r"%(?!\s*[\d(])", "/100"),
    (r"\u00d7|\btimes\b|(?<=[\d ])x(?=[\d ])", "*"),
    (r"÷|\bdivided by\b", "/"),
    (r"\bplus\b", "+"),
    (r"\bminus\b", "-"),
    (r"\^", "**"),
)


class Calculate(Tool, frozen=True):
    """Work out a sum, such as (12.5 + 7) * 3."""

    name: ClassVar[str] = "calculate"
    effect: ClassVar[Effect] = Effect.READ
    trusted: ClassVar[bool] = True
    looks: ClassVar[bool] = False
    inferred: ClassVar[tuple[str, ...]] = ("expression",)
    expression: str

    def run(self, context: Context) -> Found:
        source = self.expression.strip().rstrip("=? ")
        try:
            if len(source) > _MAX_CHARACTERS:
                raise ValueError(source)
            for spelling, meaning in _SPELLINGS:
                source = re.sub(spelling, meaning, source)
            with decimal.localcontext(prec=24, Emax=99, Emin=-99):
                value = f"{(+_value(ast.parse(source, mode='eval').body)).normalize():f}"
        except (ValueError, SyntaxError, RecursionError, MemoryError):
            raise HiroError(
                Code.INVALID, "Write the sum with numbers, + - * / ^ and ( )."
            ) from None
        except decimal.DecimalException:
            raise HiroError(Code.INVALID, "That divides by zero, or is too large.") from None
        return Found(f"{self.expression.strip().rstrip('=? ')} = {value}", (), value, announce=True)


def _value(node: ast.expr) -> Decimal:
    match node:
        case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
            return Decimal(str(number))
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_value(operand)
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_value(left), _value(right))
    raise ValueError("not a sum")
