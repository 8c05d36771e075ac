import pytest

from cpln_components.models import Group, InvalidObject, compare, to_api


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"member_links": ["//group/admins"]}, "wrong kind"),
        ({"member_links": ["//gvc/shop/identity/api"]}, "wrong kind"),
        ({"member_links": [f"//serviceaccount/ci{number}" for number in range(201)]}, "at most 200"),
        ({"identity_matcher": {"expression": "true"}}, "language: is required"),
    ],
)
def test_is_refused(fields, cause):
    with pytest.raises(InvalidObject, match=cause):
        Group(name="team", **fields)


def test_members_are_a_set():
    declared = to_api(Group(name="team", member_links=["//user/a@example.com", "//serviceaccount/ci"]))
    live = declared | {"memberLinks": ["/org/acme/serviceaccount/ci", "/org/acme/user/a@example.com"]}
    assert compare.differences(declared, live | {"origin": "default"}, org="acme") == []
