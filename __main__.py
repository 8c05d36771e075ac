"""One environment. `stacks/Pulumi.<stack>.yaml` says which."""

import pulumi

from stacks.app import storefront
from stacks.manifests import own_manifests
from stacks.platform import platform
from stacks.settings import Settings

settings = Settings.of_this_stack()
org = platform(settings)
pulumi.export("url", storefront(org, settings).endpoint)
if settings.manifests:
    own_manifests(org, settings.manifests, settings.locations)
