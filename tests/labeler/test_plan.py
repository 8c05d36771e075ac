"""The controller's decisions and settings, with no cluster."""

import itertools
import logging

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cpln_components.labeler import logs, syntax
from cpln_components.labeler.plan import KEEPING_MANAGER, Deployment, Hold, Remove, Share, divide, next_write
from cpln_components.labeler.settings import Settings, SettingsError
from cpln_components.labeler.status import build_status


def labeler(name, labels, prune=False):
    return {"metadata": {"name": name, "generation": 3}, "spec": {"customLabels": labels, "prune": prune}}


def written(deployment, write):
    """The API server's part: a changed value changes hands, and a label that is let go by all goes."""
    labels, ours, theirs = dict(deployment.labels), dict(deployment.ours), deployment.theirs
    if isinstance(write, Remove):
        lost = write.keys
        labels = {key: value for key, value in labels.items() if key not in lost}
    else:
        lost = {key for key, value in write.labels.items() if labels.get(key) != value}
        labels |= write.labels
    ours, theirs = {manager: keys - lost for manager, keys in ours.items()}, theirs - lost
    if isinstance(write, Hold):
        let_go = ours.get(write.manager, frozenset()) - write.labels.keys()
        ours[write.manager] = frozenset(write.labels)
        assert let_go <= theirs.union(*ours.values()), "an apply must never be what removes a label"
    return Deployment("web", "uid", "1", labels, ours, theirs)


some_labels = st.dictionaries(st.sampled_from("klm"), st.sampled_from("12"))
moments = st.dictionaries(st.sampled_from("abc"), st.tuples(some_labels, st.booleans()))


@given(some_labels, st.lists(moments, min_size=1, max_size=12))
def test_any_history_converges_and_removes_only_what_a_pruning_labeler_set(own, history):
    deployment = Deployment("web", "uid", "1", own, {}, frozenset(own))
    prunable = set()
    for moment in history:
        shares = divide(labeler(name, *spec) for name, spec in moment.items())
        wanted = {
            key: value for name in sorted(moment, reverse=True) for key, value in moment[name][0].items()
        }
        for step in itertools.count():
            if not (write := next_write(deployment, shares)):
                break
            assert step < 12
            after = written(deployment, write)
            assert (
                deployment.labels.keys() - after.labels.keys() <= prunable - wanted.keys() - deployment.theirs
            )
            deployment = after
        prunable |= {key for share in shares if share.prune for key in share.labels}
        assert deployment.has(wanted)
        assert all(keys <= wanted.keys() for m, keys in deployment.ours.items() if m != KEEPING_MANAGER)


def test_labels_that_are_already_right_cost_no_write():
    deployment = Deployment("web", "uid", "1", {"team": "shop"}, {}, frozenset({"team"}))
    assert next_write(deployment, divide([labeler("a", {"team": "shop"})])) is None


def test_field_managers_keep_their_names_and_fit_the_limit():
    assert KEEPING_MANAGER == "label-controller"
    assert Share("standard", True).pruning_manager == "label-controller/prune/standard"
    long = {Share("x" * 252 + end, True).pruning_manager for end in "ab"}
    assert [len(manager) for manager in long] == [128, 128]


def test_the_transition_time_moves_only_when_ready_does():
    found = labeler("a", {"team": "shop"})
    share = divide([found])[0]
    found["status"] = build_status(found, share, 1, {})
    found["status"]["conditions"][0]["lastTransitionTime"] = then = "2020-01-01T00:00:00Z"
    assert build_status(found, share, 2, {})["conditions"][0]["lastTransitionTime"] == then
    assert build_status(found, share, 2, {"web": "no"})["conditions"][0]["lastTransitionTime"] != then


@pytest.mark.parametrize("key", ["a", "A_b.c-9", "example.com/a", "a" * 253 + "/" + "b" * 63])
def test_valid_keys(key):
    assert syntax.is_key(key)


@pytest.mark.parametrize("key", ["", "/a", "a/", "a/b/c", "-a", "a\n", "é", "A.com/a", "a..b/c", "a" * 64])
def test_invalid_keys(key):
    assert not syntax.is_key(key)


@pytest.fixture
def env(tmp_path):
    (tmp_path / "token").write_text("one\n")
    return {"KUBERNETES_SERVICE_HOST": "fd00::1", "LABELER_SERVICE_ACCOUNT_DIR": str(tmp_path)}


def test_settings_default_to_loopback_and_follow_a_renewed_token(env, tmp_path):
    settings = Settings.from_env(env | {"LABELER_NAMESPACES": "a, b,"})
    assert (settings.server, settings.host, settings.namespaces) == (
        "https://[fd00::1]:443",
        "127.0.0.1",
        ("a", "b"),
    )
    assert settings.token() == "one"
    (tmp_path / "token").write_text("two")
    assert settings.token() == "two"


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("KUBERNETES_SERVICE_HOST", "", "run the controller in a pod"),
        ("LABELER_SERVICE_ACCOUNT_DIR", "missing", "missing has no token"),
        ("LABELER_PORT", "tcp://10.0.0.1:80", "LABELER_PORT is 'tcp"),
        ("LABELER_RESYNC_S", "0", "from 1 to"),
    ],
)
def test_a_bad_setting_is_named(env, name, value, message):
    with pytest.raises(SettingsError, match=message):
        Settings.from_env(env | {name: value})


def test_an_unknown_log_level_is_info_with_a_warning(tmp_path, caplog):
    assert logs.read_level(tmp_path / "level") == "info"
    (tmp_path / "level").write_text("Loud\r\n")
    logs.set_level(logs.read_level(tmp_path / "level"))
    assert logs.log.level == logging.INFO
    assert "'loud' is not one of debug, info, warn, error" in caplog.text
