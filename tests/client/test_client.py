import json

import httpx
import pytest

from cpln_components import CplnError
from cpln_components.client import ApiError, Client, Credentials, NoCredentials, Unreachable, find_credentials
from cpln_components.client.rest import ATTEMPTS


def client_for(*replies):
    """Answers with each reply in turn, and then with the last."""
    requests = []

    def answer(request):
        requests.append(request)
        reply = replies[min(len(requests), len(replies)) - 1]
        if isinstance(reply, Exception):
            raise reply
        return (
            httpx.Response(reply[0], json=reply[1])
            if isinstance(reply[1], dict)
            else httpx.Response(reply[0], text=reply[1])
        )

    credentials = Credentials("http://control-plane.invalid", "canary-token")
    return Client(credentials, transport=httpx.MockTransport(answer), backoff_s=0), requests


@pytest.mark.parametrize(
    "fault", [(503, "<html>"), (429, {"message": "slow down"}), httpx.ReadTimeout("late")]
)
def test_passing_faults_are_retried_a_bounded_number_of_times(fault):
    assert client_for(fault, (200, {"name": "a"}))[0].find("/org/a") == {"name": "a"}
    client, requests = client_for(fault)
    with pytest.raises((ApiError, Unreachable)) as raised:
        client.find("/org/a")
    assert len(requests) == ATTEMPTS and "canary" not in f"{raised.value} {client.credentials}"


@pytest.mark.parametrize(
    ("status", "message"), [(429, "Quota exceeded"), (401, "no"), (403, "no"), (400, "bad")]
)
def test_refusals_fail_at_once_and_are_not_absence(status, message):
    client, requests = client_for((status, {"message": message}))
    with pytest.raises(ApiError, match=f"{status} to GET /org/a: {message}"):
        client.find("/org/a")
    assert len(requests) == 1


def test_a_list_is_read_to_its_end_but_never_from_another_host():
    def page(item, following):
        return 200, {"items": [item], "links": [{"rel": "next", "href": following}] if following else []}

    assert client_for(page(1, "/next"), page(2, None))[0].list("/first") == [1, 2]
    client, requests = client_for(page(1, "//elsewhere.invalid/next"))
    with pytest.raises(CplnError, match="Refused to send the token"):
        client.list("/first")
    assert len(requests) == 1


def test_an_edit_reads_again_after_a_conflict():
    client, requests = client_for(
        (200, {"id": "i", "version": 1}), (409, {}), (200, {"id": "i", "version": 2}), (200, {"done": True})
    )
    assert client.edit("/org/a", lambda live: {"seen": live["version"]}) == {"done": True}
    assert json.loads(requests[-1].content) == {"seen": 2, "id": "i", "version": 2}


@pytest.fixture
def profiles(tmp_path, monkeypatch):
    for name in ("CPLN_TOKEN", "CPLN_ENDPOINT", "CPLN_PROFILE"):
        monkeypatch.setenv(name, "")
    monkeypatch.setenv("CPLN_HOME", str(tmp_path))
    (tmp_path / "profiles").mkdir()
    return tmp_path / "profiles"


def write_profile(folder, name):
    request = {"endpoint": f"http://{name}.invalid/", "token": f"{name}-key"}
    (folder / f"{name}.json").write_text(json.dumps({"name": name, "request": request}))


def test_settings_come_before_the_environment_and_that_before_the_profile(profiles, monkeypatch):
    with pytest.raises(NoCredentials, match="CPLN_TOKEN"):
        find_credentials()
    write_profile(profiles, "only")
    assert find_credentials() == Credentials("http://only.invalid", "only-key")
    write_profile(profiles, "chosen")
    (profiles / "default").write_text("chosen\n")
    assert find_credentials().token == "chosen-key"
    assert find_credentials(profile="only").token == "only-key"
    monkeypatch.setenv("CPLN_TOKEN", "Bearer from-env\n")
    assert find_credentials() == Credentials("http://chosen.invalid", "from-env")
    assert find_credentials(token="given", endpoint="http://given.invalid") == Credentials(
        "http://given.invalid", "given"
    )


def test_a_missing_or_broken_profile_is_named(profiles):
    (profiles / "broken.json").write_text("{")
    with pytest.raises(CplnError, match=r"'absent' does not exist.*broken"):
        find_credentials(profile="absent")
    with pytest.raises(CplnError, match="not a JSON object"):
        find_credentials()
