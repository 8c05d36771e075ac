"""A least and a most amount of CPU or memory, and the limits on how the two relate."""

from collections.abc import Iterator

from cpln_components.models.base import Model
from cpln_components.models.errors import Fault
from cpln_components.models.formats import counted_mebibytes, millicores
from cpln_components.models.shapes import fields_of


def stated_or_default(model: Model, field: str) -> object:
    """A field's value, or else the constant that the server fills in."""
    value, default = model.api_value(field), fields_of(type(model)).by_api[field].shape.default
    return default.value if value is None and default else value


def named(model: Model, field: str) -> str:
    """A field's name for a message. If the field is unset, the text also gives its default."""
    if model.api_value(field) is None:
        return f"{field}, which is {stated_or_default(model, field)} unless it is set"
    return field


class Span:
    """The lower and the upper bound of a model's CPU or memory, given as the API names of two fields."""

    def __init__(self, model: Model, lower: str, upper: str) -> None:
        self.model, self.lower, self.upper = model, lower, upper
        self.is_cpu = lower == "minCpu"
        amount = millicores if self.is_cpu else counted_mebibytes
        self.least = amount(stated_or_default(model, lower))
        self.most = amount(stated_or_default(model, upper))

    def order_faults(self) -> Iterator[Fault]:
        if self.least is not None and self.most is not None and self.least > self.most:
            yield self._fault("exceeds", "is below", f"lower {self.lower}, or raise {self.upper}")

    def width_faults(self, subject: str) -> Iterator[Fault]:
        gap, gap_text = (4000, "4000m") if self.is_cpu else (4096, "4096Mi")
        if self.least is None or self.most is None:
            return
        if self.most > 4 * self.least or self.most - self.least > gap:
            fix = f"for {subject}, keep {self.lower} at a quarter of {self.upper} or more"
            fix += f", and within {gap_text} of it"
            yield self._fault("is too far below", "is too far above", fix)

    def _fault(self, of_lower: str, of_upper: str, fix: str) -> Fault:
        """A fault at the lower field, or at the upper one if the lower was left to its default."""
        if self.model.api_value(self.lower) is None:
            return Fault((self.upper,), f"{of_upper} {named(self.model, self.lower)}", fix)
        return Fault((self.lower,), f"{of_lower} {named(self.model, self.upper)}", fix)
