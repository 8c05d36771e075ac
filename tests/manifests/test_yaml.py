"""The text of a file, as people save and type it."""

import json

import pytest

from cpln_components.manifests.documents import parse_documents

SECRET = "kind: secret\nname: db\ntype: dictionary\ndata:\n"
AGENT = "kind: agent\nname: vpn\ndescription: |\n  Zürich\n  Köln\n"


def data_of(text):
    return [document.data for document in parse_documents(text.encode(), "m.yaml")]


@pytest.mark.parametrize(
    "content",
    [
        AGENT.replace("\n", "\r\n"),
        "\ufeff" + AGENT,
        AGENT.encode("utf-16"),
        f"%YAML 1.2\n---\n{AGENT}...\n",
        f"# a comment\n---\n\n---\n{AGENT}---\n# the end",
        json.dumps({"kind": "agent", "name": "vpn", "description": "Zürich\nKöln\n"}, indent="\t"),
    ],
)
def test_saved_differently_reads_the_same(read, content):
    assert read(content) == [{"kind": "agent", "name": "vpn", "description": "Zürich\nKöln\n"}]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *((word, word) for word in ("off", "no", "y", "12:30", "2024-01-02", "1_000", ".inf", "1e999", "=")),
        *{"010": 10, "0o10": 8, "0x1F": 31, "1e3": 1000, "True": True, "~": None, "!!str 1": "1"}.items(),
        ("[host:80, a?b]", ["host:80", "a?b"]),
        (r'"\ud83d\ude00"', "😀"),
        ("|\n  \tindented", "\tindented"),
    ],
)
def test_scalars_are_yaml_1_2(text, value):
    assert data_of(f"a: {text}") == [{"a": value}]


@pytest.mark.parametrize(
    "text", ["1.10", "007", "1e3", "0x1F", "True", "+41", "1.0", "12345678901234567890.5"]
)
def test_a_number_in_a_field_of_text_stays_as_typed(read, text):
    (secret,) = read(f"{SECRET}  a: &a {text}\n  b: *a\ntags:\n  <<: [{{c: *a}}, {{c: 2.0}}]\n")
    assert secret["data"] | secret["tags"] == {"a": text, "b": text, "c": text}


def test_an_alias_may_be_a_number_here_and_text_there(read):
    (org,) = read("kind: org\nname: acme\nspec: {sessionTimeoutSeconds: &n 1e3}\ndescription: *n")
    assert (org["spec"], org["description"]) == ({"sessionTimeoutSeconds": 1000}, "1e3")


def test_own_keys_beat_merged_ones_and_earlier_merges_beat_later(read):
    (secret,) = read(SECRET + "  a: own\n  <<: [{a: 1.10, b: first}, {b: 2.20, c: last}]\n")
    assert secret["data"] == {"a": "own", "b": "first", "c": "last"}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("  key: hunter2: x", "mapping values are not allowed"),
        ('  key: "hunter2\\q"', "unknown escape"),
        ("  key: *hunter2", "put it in quotes"),
        ("  key: !hunter2 x", "put it in quotes"),
        ("  key: !hunter2!x y", "not valid YAML"),
        ("  key: @hunter2", "cannot start any token"),
        ("\tkey: hunter2", "not tabs"),
        ("  key: {{ .hunter2 }}", "render it first"),
        ("  key: hunter2\x01", "control character"),
        ('  key: "hunter2\\ud83d"', "half of a character"),
        ('  key: "hunter2\\UFFFFFFFF"', "not valid YAML"),
        ("``` hunter2", "Markdown fence"),
        ("  // hunter2: a: b", "remove the comment"),
        ("  key:\xa0hunter2: a: b", "no-break spaces"),
        ("  <<: hunter2", "merges a mapping"),
        ("name: hunter2", "already on line 2"),
    ],
)
def test_a_syntax_error_gives_the_line_and_never_its_text(refused, line, cause):
    message = refused(f"{SECRET}{line}\n")
    assert message.startswith("m.yaml:5: ")
    assert cause in message
    assert "hunter2" not in message


def test_the_error_is_not_blamed_on_valid_yaml_before_it(refused):
    message = refused('a: [host:80]\nb: "hunter2\\§"\n')
    assert message.startswith("m.yaml:2: ")
    assert "§" not in message


def test_a_comment_above_json_is_named(refused):
    assert "remove the comment" in refused('// exported\n[\n {\n  "kind": "agent"}]')


def test_another_encoding_is_named(refused):
    assert refused(AGENT.encode("cp1252")).startswith("m.yaml:4: holds a control character or is not UTF-8")


@pytest.mark.parametrize(
    ("content", "limit"),
    [
        pytest.param("#" * (8 * 2**20 + 1), "8 MiB", id="size"),
        pytest.param("[" * 100_000, "64 levels", id="nesting"),
        pytest.param(
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(70)),
            "64 levels",
            id="nested-aliases",
        ),
        pytest.param(
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "100,000 values",
            id="doubling",
        ),
        pytest.param(f"a: &a {'x' * 100_000}\nb: [{'*a,' * 200}]", "100,000 values", id="long-text"),
        pytest.param("a: &a [*a]", "alias", id="cycle"),
    ],
)
def test_limits(refused, content, limit):
    assert limit in refused(content)
