import pytest

from cpln_components.models import UNKNOWN, CloudAccount, InvalidObject, to_api

DATA = {
    "aws": {"roleArn": "arn:aws:iam::123456789012:role/cpln"},
    "gcp": {"projectId": "acme-prod"},
    "azure": {"secretLink": "//secret/azure"},
    "ngs": {"secretLink": "//secret/nats"},
}


@pytest.mark.parametrize("provider", DATA)
@pytest.mark.parametrize("other", DATA)
def test_data_must_belong_to_the_provider(provider, other):
    if DATA[provider].keys() == DATA[other].keys():
        assert to_api(CloudAccount(name="cloud", provider=provider, data=DATA[other]))["data"] == DATA[other]
    else:
        with pytest.raises(InvalidObject, match=f"provider {provider}; set {next(iter(DATA[provider]))}"):
            CloudAccount(name="cloud", provider=provider, data=DATA[other])


@pytest.mark.parametrize(
    ("data", "cause"),
    [({}, "has none of"), (DATA["aws"] | DATA["gcp"], "together"), ({"roleArn": "cpln"}, "role/NAME")],
)
def test_bad_data(data, cause):
    with pytest.raises(InvalidObject, match=cause):
        CloudAccount(name="cloud", provider="aws", data=data)


def test_a_role_that_is_not_made_yet_passes():
    assert CloudAccount(name="cloud", provider="aws", data={"roleArn": UNKNOWN}).data.role_arn is UNKNOWN
