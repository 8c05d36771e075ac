"""YAML 1.2 and JSON as plain data that remembers its lines.

The data is built from the parser's events, because the library's own loader forgets lines, expands
aliases without bound, overflows the C stack on deep nesting and quotes the file in its errors.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from cpln_components.manifests.findings import FileFinding, InvalidManifests
from cpln_components.models.scalars import as_text
from cpln_components.models.values import Path

MAX_DEPTH = 64
MAX_ALIASED_VALUES = 100_000
_CHARACTERS_PER_VALUE = 100

_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(
    r"(?P<decimal>[-+]?[0-9]{1,99})|(?P<prefixed>0o[0-7]{1,99}|0x[0-9a-fA-F]{1,99})"
    r"|[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?"
)
_TEXT_TAGS = {"!", "tag:yaml.org,2002:str"}
_CORE_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null", "map", "seq")}
_QUOTE_IT = "if it is text, put it in quotes"
_USUAL_CAUSES = (
    (rb"^```", "remove the Markdown fence around it"),
    (rb"^\s*(//\s|/\*)", "remove the comment, or start it with #"),
    (rb"^(<{7}|={7}|>{7})", "finish the merge that left its markers here"),
    (rb"^-{4,}\s*$", "separate documents with exactly three dashes"),
    (rb"\{\{", "if this is a template, render it first"),
    (rb"\xc2\xa0", "replace the no-break spaces with plain ones"),
    (rb'^ *\t+[^\t"{}\[\]]', "indent with spaces, not tabs"),
)


@dataclass
class Document:
    """One document of a file."""

    data: Any = None
    lines: dict[Path, int] = field(default_factory=dict)
    spellings: dict[Path, str] = field(default_factory=dict)
    """The original text of each number or boolean that would print differently, such as `1.10` or `007`."""

    def line_of(self, path: Path) -> int:
        """The line of a field or, if it was left out, of the nearest thing that holds it."""
        while path not in self.lines:
            path = path[:-1]
        return self.lines[path]


def parse_documents(content: bytes, file: str) -> list[Document]:
    """The documents of a file that aren't empty."""
    failures: list[MarkedYAMLError] = []
    # The C parser is ten times as fast, but lacks parts of YAML 1.2, such as `[host:80]`.
    for pure in (False, True):
        try:
            return _Builder(YAML(typ="safe", pure=pure).parse(content), file).documents()
        except ReaderError as error:
            line = content.count(b"\n", 0, error.position) + 1
            message = "holds a control character or is not UTF-8; save the file as UTF-8 text"
            raise InvalidManifests([FileFinding(file, line, message)]) from None
        except MarkedYAMLError as error:
            failures.append(error)
        # The pure parser raises these on `%YAML 1.3` or "\UFFFFFFFF".
        except (AssertionError, ValueError, OverflowError):
            if not failures:
                raise
    raise InvalidManifests([_syntax_fault(failures, content, file)])


def _syntax_fault(failures: list[MarkedYAMLError], content: bytes, file: str) -> FileFinding:
    """The finding for a syntax error. It does not quote the file, which may hold secrets."""
    error: Any = max(failures, key=lambda failure: failure.problem_mark.line)
    problem = error.problem
    if error is not failures[0]:  # Only the pure parser's messages quote the file.
        problem = re.split(r""",? but (?:found|got)| ['"]""", problem)[0]
    line = error.problem_mark.line + 1
    lines = content.splitlines()
    # A parser may notice a mistake late, so the first line and the previous line are searched too.
    nearby = b"\n".join(lines[:1] + lines[max(line - 2, 0) : line])
    causes = (fix for pattern, fix in _USUAL_CAUSES if re.search(pattern, nearby, re.MULTILINE))
    fix = next(causes, "check the indentation, the brackets and the quotes")
    began = error.context_mark.line + 1 if error.context_mark else line
    context = f" ({error.context} from line {began})" if began != line else ""
    return FileFinding(file, line, f"not valid YAML or JSON: {problem}{context}; {fix}")


class _Anchored(NamedTuple):
    value: Any
    size: int
    height: int
    spellings: dict[Path, str]


class _Builder:
    def __init__(self, stream: Iterator[Any], file: str) -> None:
        self._events = stream
        self._file = file
        self._document = Document()
        self._anchors: dict[str, _Anchored] = {}
        self._size = 0
        self._aliased = 0
        self._deepest = 0

    def documents(self) -> list[Document]:
        found = []
        for event in self._events:
            if isinstance(event, events.DocumentStartEvent):
                root = next(self._events)
                self._document = Document(lines={(): root.start_mark.line + 1})
                self._anchors = {}
                self._document.data = self._value(root, ())
                if self._document.data is not None:
                    found.append(self._document)
        return found

    def _value(self, event: Any, path: Path) -> Any:
        if isinstance(event, events.AliasEvent):
            return self._alias(event, path)
        if event.anchor is None:
            return self._node(event, path)
        size, deepest, spellings = self._size, self._deepest, self._document.spellings
        self._deepest, self._document.spellings = 0, {}
        value = self._node(event, path)
        within = {at[len(path) :]: text for at, text in self._document.spellings.items()}
        self._anchors[event.anchor] = _Anchored(value, self._size - size, self._deepest - len(path), within)
        spellings.update(self._document.spellings)
        self._deepest, self._document.spellings = max(deepest, self._deepest), spellings
        return value

    def _node(self, event: Any, path: Path) -> Any:
        self._reach(event, len(path))
        self._size += 1
        if event.tag is not None and event.tag not in _TEXT_TAGS | _CORE_TAGS:
            self._refuse(event, f"a value that starts with ! is a YAML tag; {_QUOTE_IT}")
        if isinstance(event, events.ScalarEvent):
            return self._scalar(event, path)
        if isinstance(event, events.MappingStartEvent):
            return self._mapping(path)
        items: list[Any] = []
        while not isinstance(item := next(self._events), events.SequenceEndEvent):
            at = (*path, len(items))
            self._document.lines[at] = item.start_mark.line + 1
            items.append(self._value(item, at))
        return items

    def _mapping(self, path: Path) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while not isinstance(event := next(self._events), events.MappingEndEvent):
            if not isinstance(event, events.ScalarEvent):
                self._refuse(event, "a key must be plain text; if this is a {{ template }}, render it first")
            key = self._text(event)
            at = (*path, key)
            if key in own:
                self._refuse(
                    event,
                    f"key {key!r} is already on line {self._document.lines[at]}; "
                    "remove one, or put --- between two objects",
                )
            self._document.lines[at] = event.start_mark.line + 1
            if key == "<<" and not event.style:
                merged = self._merged(event, at) | merged
            else:
                own[key] = self._value(next(self._events), at)
        if merged:
            self._inherit_spellings(path, merged.keys() - own.keys(), merged)
        return {key: value for key, (value, _) in merged.items()} | own

    def _merged(self, key: Any, at: Path) -> dict[str, tuple[Any, Path]]:
        """What `<<` brings in, with the path of each value. The first mapping of a list wins."""
        value = self._value(next(self._events), at)
        sources = {(*at, i): item for i, item in enumerate(value)} if isinstance(value, list) else {at: value}
        if not all(isinstance(source, dict) for source in sources.values()):
            self._refuse(key, "<< merges a mapping or a list of mappings; give it an alias of one")
        return {k: (v, (*base, k)) for base, source in reversed(sources.items()) for k, v in source.items()}

    def _inherit_spellings(self, path: Path, keys: set[str], merged: dict[str, Any]) -> None:
        spellings = self._document.spellings
        origins = {merged[key][1] for key in keys}
        for at in [at for at in spellings if at[: len(path) + 1] == (*path, "<<")]:
            text = spellings.pop(at)
            for end in (len(path) + 2, len(path) + 3):
                if at[:end] in origins:
                    spellings[(*path, *at[end - 1 :])] = text
                    break

    def _alias(self, event: Any, path: Path) -> Any:
        anchored = self._anchors.get(event.anchor)
        if anchored is None:
            self._refuse(
                event, f"a value that starts with * is an alias, and none has this name; {_QUOTE_IT}"
            )
        self._reach(event, len(path) + anchored.height)
        self._size += anchored.size
        self._aliased += anchored.size
        if self._aliased > MAX_ALIASED_VALUES:
            self._refuse(event, f"aliases expand to more than {MAX_ALIASED_VALUES:,} values; split the file")
        self._document.spellings.update({(*path, *at): text for at, text in anchored.spellings.items()})
        return anchored.value

    def _scalar(self, event: Any, path: Path) -> Any:
        text = self._text(event)
        self._size += len(text) // _CHARACTERS_PER_VALUE
        if event.tag in _TEXT_TAGS or (event.style and event.tag is None):
            return text
        value = _resolve(text)
        if isinstance(value, int | float) and as_text(value) != text:
            self._document.spellings[path] = text
        return value

    def _text(self, event: Any) -> str:
        text: str = event.value
        if event.style != '"' or text.isascii():
            return text
        try:  # JSON writes a character beyond U+FFFF as two escapes.
            return text.encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeError:
            self._refuse(event, r"a \u escape here is half of a character; write both halves")

    def _reach(self, event: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            self._refuse(event, f"nested more than {MAX_DEPTH} levels deep, which no manifest needs")
        self._deepest = max(self._deepest, depth)

    def _refuse(self, event: Any, message: str) -> NoReturn:
        raise InvalidManifests([FileFinding(self._file, event.start_mark.line + 1, message)])


def _resolve(text: str) -> Any:
    """The value of an unquoted scalar, by YAML 1.2's core schema.

    Only what JSON can carry is converted, so `off`, dates and `.inf` stay text.
    """
    if text in _WORDS:
        return _WORDS[text]
    number = _NUMBER.fullmatch(text)
    if number is None:
        return text
    if number["decimal"] or number["prefixed"]:
        return int(text, 10 if number["decimal"] else 0)
    return float(text) if math.isfinite(float(text)) else text
