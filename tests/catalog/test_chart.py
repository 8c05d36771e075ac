"""What a chart's files say of it."""

import pytest

from cpln_components.charts.chart import Chart


@pytest.mark.parametrize(
    ("template", "tells_time"),
    [
        ("{{ now }}", True),
        ('{{- date "2006" (now) -}}', True),
        ('{{ printf "{%s}"\n now }}', True),
        ('{{ tpl "{{ now }}" . }}', True),
        ('{{/* a " */}}{{ now | date "2006" }}', True),
        (r'{{ tpl "{{ printf \"%s-%s\" \"a\" (now | unixEpoch) }}" . }}', True),
        ('{{ dateInZone "2006" now "UTC" }}', True),
        ("{{ now.Unix }}", True),
        ("select now()", False),
        ('{"to": "now"}', False),
        ("{{- /* It is\nnow a secret. */ -}}", False),
        ('{{ fail "\\"user\\" is now a secret" }}', False),
        ("{{ fail `It is now a secret` }}", False),
        ("{{ .Values.now }} {{ $now }} now. Or now", False),
    ],
)
def test_only_a_call_of_now_tells_the_time(tmp_path, template, tells_time):
    (tmp_path / "templates").mkdir()
    (tmp_path / "templates/one.yaml").write_text(template)
    assert Chart(tmp_path).may_tell_time is tells_time


def test_a_default_value_may_be_a_template_too(tmp_path):
    (tmp_path / "values.yaml").write_text('password: "{{ randAlphaNum 24 }}"\nstamp: "{{ now }}"')
    assert Chart(tmp_path).may_be_random and Chart(tmp_path).may_tell_time
