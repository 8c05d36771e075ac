"""What an update makes of Control Plane's reports."""

import pytest

from cpln_components.release.readiness import unusable
from cpln_components.rollouts.deployments import is_paused, unready
from support.runs import Stack
from support.shops import assert_settled

HERE, THERE = "aws-eu-central-1", "aws-us-west-2"
WORKLOAD = {"version": 2, "spec": {"type": "standard"}}
PAUSE = "The secret db no longer exists. Workload updates are paused until it is added."
OLD, NEW = {"workload": 1, "ready": True}, {"workload": 2, "ready": True}
CRASHING = {"workload": 2, "containers": {"web": {"restarts": {"count": 4}}, "proxy": {"ready": True}}}


def deployment(location=HERE, **status):
    done = {"ready": True, "lastProcessedVersion": 2, "expectedDeploymentVersion": 2, "versions": [NEW]}
    return {"name": location, "status": {**done, **status}}


@pytest.mark.parametrize(
    ("status", "reason", "paused"),
    [
        ({}, None, False),
        ({"deploying": False}, None, False),
        ({"deploying": True, "versions": [OLD, NEW]}, "the new version is still being rolled out", False),
        ({"lastProcessedVersion": 1}, "version 2 has not been picked up", False),
        ({"versions": [OLD, {"workload": 2}]}, "the new version is starting", False),
        ({"versions": [OLD, CRASHING]}, "container web has exited and restarted 4 times", False),
        ({"versions": [OLD, {"workload": 2, "message": PAUSE}]}, PAUSE, True),
        ({"internal": {"syncFailed": True}, "versions": [{**OLD, "message": PAUSE}]}, PAUSE, True),
        ({"internal": {"syncFailed": True}}, "Control Plane could not sync it, and will try again", True),
    ],
)
def test_a_location_is_ready_once_the_new_version_alone_serves(status, reason, paused):
    deployments = [deployment(**status)]
    assert unready(WORKLOAD, {HERE}, deployments) == (reason and f"in {HERE}, {reason}")
    assert is_paused(WORKLOAD, deployments) == paused


@pytest.mark.parametrize("elsewhere", [{"suspend": True}, {"autoscaling": {"minScale": 0, "maxScale": 0}}])
def test_a_location_that_runs_nothing_is_not_waited_for(elsewhere):
    spec = {"defaultOptions": elsewhere, "localOptions": [{"location": f"/org/acme/location/{HERE}"}]}
    workload, idle = {"version": 2, "spec": spec}, deployment(THERE, ready=False, versions=[])
    assert unready(workload, {HERE, THERE}, [deployment(), idle]) is None
    assert unready(workload, {HERE, THERE}, [deployment(ready=False), idle]).startswith(f"in {HERE}")


def test_an_identity_is_ready_once_each_of_its_clouds_is_usable():
    identity = {"aws": {"policyRefs": ["a"]}, "gcp": {"bindings": [{"roles": ["b"]}]}}
    assert unusable({}) is None
    assert unusable({"aws": {"roleName": "a"}, "gcp": {"serviceAccount": "b"}}) is None
    assert unusable({**identity, "status": {"aws": {"usable": True}, "gcp": {"usable": True}}}) is None
    assert unusable({**identity, "status": {"gcp": {"usable": False, "lastError": "Unsupported name"}}}) == (
        "its aws access is not usable: it is still being set up; "
        "its gcp access is not usable: Unsupported name"
    )


PAUSING = """
    shop = Gvc("shop", org=org, locations=[FRANKFURT, OREGON])
    db = Secret.opaque("db", "x", org=org)
    api = Workload("api", gvc=shop, image="api:1", port=8080, only_in=[FRANKFURT], {})
"""


def redeployments(site):
    """The program's own writes to the workload, without the one by which the api route updates it."""
    writes = [
        request
        for request in site.api.requests(site.org)
        if request.is_write
        and request.principal not in ("console", "k8s-operator")
        and request.path.endswith("/workload/api")
    ]
    return len(writes) - 1 if isinstance(site, Stack) else len(writes)


def test_a_paused_rollout_is_redeployed_once_and_a_lasting_pause_gives_its_reason(site):
    site.up(PAUSING.format(""))
    site.api.set_secret_pause(site.org, 3600)
    site.api.clear_requests(site.org)
    assert "Redeployed workload" in site.up(PAUSING.format('env={"DB": db}, timeout_s=12'))
    assert redeployments(site) == 1
    assert_settled(site)

    site.api.clear_requests(site.org)
    ungranted = 'env={"DB": db}, grant=False, identity=Identity("other", gvc=shop), timeout_s=4'
    ungranted += ', waive={"secret-not-revealed": "Another stack grants it."}'
    output = site.up(PAUSING.format(ungranted), fails=True)
    assert redeployments(site) == 1
    assert "secret" in output.partition(f"to be ready: in {HERE}, ")[2][:200]


def test_an_identity_waits_for_its_cloud_access(stack):
    program = """
        shop = Gvc("shop", org=org, locations=[FRANKFURT])
        cloud = CloudAccount("aws", org=org, provider="aws", role_arn="arn:aws:iam::123456789012:role/cpln")
        access = models.AwsIdentity(cloud_account_link=cloud.link, policy_refs=["aws::ReadOnlyAccess"])
        Identity("api", gvc=shop, aws=access, timeout_s=3)
    """
    stack.api.set_cloud_error(stack.org, "aws", "No such policy")
    assert "its aws access is not usable: No such policy" in stack.up(program, fails=True)
    stack.api.set_cloud_error(stack.org, "aws", None)
    stack.up()
