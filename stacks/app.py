"""An example application: a public web server with a secret."""

import pulumi

from cpln_components import Gvc, Org, Secret, Workload
from stacks.settings import Settings


def storefront(org: Org, settings: Settings) -> Workload:
    tags = {"team": settings.team}
    gvc = Gvc("storefront", org=org, locations=settings.locations, tags=tags)
    session = Secret.dictionary("storefront-session", {"key": _session_key()}, org=org)
    return Workload(
        "web",
        gvc=gvc,
        image="nginxinc/nginx-unprivileged:1.27",
        port=8080,
        health="/",
        replicas=settings.replicas,
        env={"SESSION_KEY": session.key("key")},
        public=True,
        waive={"open-ingress": "It is the public web site."},
        tags=tags,
    )


def _session_key() -> pulumi.Output[str]:
    """The secret `sessionKey` from the config, or a placeholder in a preview that lacks it.

    A pull request from a fork is previewed without the stack's secrets.
    """
    config = pulumi.Config()
    if pulumi.runtime.is_dry_run() and config.get_secret("sessionKey") is None:
        pulumi.log.warn("Before an update, run `pulumi config set --secret sessionKey`.")
        return pulumi.Output.secret("not set")
    return config.require_secret("sessionKey")
