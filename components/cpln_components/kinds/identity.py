"""Identities."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Unpack

from cpln_components.kinds.base import Common, WithStatus
from cpln_components.kinds.gvc import Gvc, GvcObject

if TYPE_CHECKING:  # Imported only for types, so that a program without identities never loads their models.
    from cpln_components.models import identity as model


class Identity(GvcObject, WithStatus["model.IdentityStatus"]):
    """What a workload acts as, towards secrets, cloud accounts and private networks.

    Give each workload its own: sharing one shares every secret that it can reveal.
    """

    _kind = "identity"

    def __init__(
        self,
        name: str,
        *,
        gvc: Gvc,
        aws: "model.AwsIdentity | None" = None,
        gcp: "model.GcpIdentity | None" = None,
        azure: "model.AzureIdentity | None" = None,
        ngs: "model.NgsIdentity | None" = None,
        network_resources: "Sequence[model.NetworkResource] | None" = None,
        native_network_resources: "Sequence[model.NativeNetworkResource] | None" = None,
        memcache_access: "Sequence[model.MemcacheAccess] | None" = None,
        spicedb_access: "Sequence[model.SpicedbAccess] | None" = None,
        **common: Unpack[Common],
    ) -> None:
        self._create_in(
            gvc,
            name,
            common,
            aws=aws,
            gcp=gcp,
            azure=azure,
            ngs=ngs,
            network_resources=network_resources,
            native_network_resources=native_network_resources,
            memcache_access=memcache_access,
            spicedb_access=spicedb_access,
        )
