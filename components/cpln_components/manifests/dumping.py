"""Writes YAML that means the same to every reader. kubectl reads YAML 1.1, and `cpln` reads 1.2."""

import re
from collections.abc import Iterable, Mapping
from io import StringIO
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.representer import SafeRepresenter

_NOT_TEXT_TO_SOME_READER = re.compile(
    r"|~|=|<<|null|y|n|yes|no|on|off|true|false"
    r"|[-+]?(\.inf|\.nan|0[xob][0-9a-f_]+|[0-9._][0-9._:,]*(e[-+]?[0-9_]+)?)"
    r"|[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}([t ].*)?",
    re.IGNORECASE,
)


class _Representer(SafeRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def text(self, value: str) -> Any:
        return self.represent_scalar("tag:yaml.org,2002:str", value, style=_style(value))

    def number(self, value: float) -> Any:
        """Writes a float with a decimal point, because YAML 1.1 reads `1e-07` as text."""
        text = re.sub(r"^(-?[0-9]+)e", r"\1.0e", repr(value))
        return self.represent_scalar("tag:yaml.org,2002:float", text)


_Representer.add_representer(str, _Representer.text)
_Representer.add_representer(float, _Representer.number)


def dump_yaml(documents: Iterable[Mapping[str, Any]]) -> str:
    """The documents between `---` lines, with keys in the order given, no anchors and no folded lines."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Representer = _Representer
    yaml.default_flow_style = False
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.width = 2**31
    yaml.indent(mapping=2, sequence=4, offset=2)
    written = StringIO()
    yaml.dump_all([dict(document) for document in documents], written)
    return written.getvalue()


def _style(text: str) -> str | None:
    if text.isprintable():
        return '"' if _NOT_TEXT_TO_SOME_READER.fullmatch(text) else None
    fits_a_block = (
        "\n" in text
        and not text[0].isspace()
        and not text.endswith("\n\n")
        and re.sub("[\n\t]", "", text).isprintable()
    )
    return "|" if fits_a_block else '"'
