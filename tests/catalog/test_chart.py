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
        ("{{- /* It is\nnow a secret. */ -}}", False),
        ('{{ fail "\\"user\\" is now a secret" }}', False),
        ("{{ fail `It is now a secret` }}", False),
        ("{{ .Values.now }} {{ $now }} now", False),
    ],
)
def test_only_a_call_of_now_tells_the_time(tmp_path, template, tells_time):
    (tmp_path / "templates").mkdir()
    (tmp_path / "templates/one.yaml").write_text(template)
    assert Chart(tmp_path).may_tell_time is tells_time
