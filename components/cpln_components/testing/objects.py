"""What a program declared, as models."""

from typing import TypeVar

from cpln_components.errors import CplnError
from cpln_components.models.base import Resource

M = TypeVar("M", bound=Resource)


class DeclaredObjects(dict[str, Resource]):
    """Each object's model by its full link, such as `/org/acme/gvc/shop/workload/web`."""

    def every(self, kind: type[M]) -> list[M]:
        """The objects of one kind, as in `objects.every(models.Workload)`."""
        _check_kind(kind)
        return [each for each in self.values() if isinstance(each, kind)]

    def one(self, kind: type[M], name: str, *, gvc: str | None = None) -> M:
        """The only object of that kind and name. `gvc` tells namesakes apart."""
        found = [
            each for each in self.every(kind) if each.name == name and gvc in (None, vars(each).get("gvc"))
        ]
        if len(found) != 1:
            known = ", ".join(link for link, each in self.items() if isinstance(each, kind)) or "none"
            raise CplnError(
                f"The program declares {len(found)} {kind.__name__} objects named {name!r}. It has: {known}."
            )
        return found[0]


def _check_kind(kind: object) -> None:
    """Refuses what is not a model. The class `Workload` would match nothing, so a test could pass idly."""
    if not (isinstance(kind, type) and issubclass(kind, Resource)):
        given = getattr(kind, "__name__", kind)
        raise CplnError(f"{given!r} is not the model of an object. Give one such as models.Workload.")
