"""Managed clusters at the clouds that rent GPUs."""

from collections.abc import Iterator
from typing import Annotated, Literal

from cpln_components.models.common import SecretLink
from cpln_components.models.errors import Fault
from cpln_components.models.marks import IMMUTABLE, SORTED, Known
from cpln_components.models.mk8s.nodes import (
    BY_NAME,
    Mk8sUnmanagedPool,
    ScaledPool,
    ScaledProvider,
    repeated_pool_names,
)
from cpln_components.models.values import Choice, In, Opt, Seq

_OBLIVUS_FLAVORS = Known(
    "A100_NVLINK_80GB_x8",
    "H100_NVLINK_80GB_x8",
    *(f"INTEL_XEON_V3_x{cores}" for cores in (4, 8, 16)),
    *(
        f"{gpu}_x{count}"
        for gpu in ("A100_PCIE_80GB", "H100_PCIE_80GB", "L40", "RTX_A4000", "RTX_A5000", "RTX_A6000")
        for count in (1, 2, 4, 8)
    ),
)
_LAMBDA_REGIONS = Known(
    "asia-northeast-1", "asia-northeast-2", "asia-south-1", "australia-southeast-1", "europe-central-1",
    "europe-south-1", "me-west-1", "us-east-1", "us-midwest-1", "us-south-1", "us-west-1", "us-west-2",
    "us-west-3",
)  # fmt: skip
_LAMBDA_INSTANCES = Known(
    "cpu_4x_general", "gpu_1x_a10", "gpu_1x_a100", "gpu_1x_a100_sxm4", "gpu_1x_a6000", "gpu_1x_h100_pcie",
    "gpu_1x_rtx6000", "gpu_2x_a100", "gpu_2x_a6000", "gpu_4x_a100", "gpu_4x_a6000", "gpu_8x_a100",
    "gpu_8x_a100_80gb_sxm4", "gpu_8x_h100_sxm5", "gpu_8x_v100",
)  # fmt: skip
_PAPERSPACE_MACHINES = Known(
    "A100", "A100x2", "A100x4", "A100x8", "A100-80G", "A100-80Gx2", "A100-80Gx4", "A100-80Gx8", "A4000",
    "A4000x2", "A4000x4", "A5000", "A5000x2", "A5000x4", "A6000", "A6000x2", "A6000x4", "C2", "C3", "C4",
    "C5", "C6", "C7", "C8", "C9", "C10", "GPU+", "P4000", "P4000x2", "P4000x4", "P5000", "P5000x2", "P6000",
    "P6000x2", "RTX4000", "RTX5000", "RTX5000x2", "V100", "V100-32G", "V100-32Gx2", "V100-32Gx4",
)  # fmt: skip


class _GpuProvider(ScaledProvider):
    token_secret_link: In[SecretLink]
    """An opaque secret that holds the provider's API token."""
    unmanaged_node_pools: Opt[Seq[Mk8sUnmanagedPool]] = None
    """Pools for machines that you join yourself."""

    def rules(self) -> Iterator[Fault]:
        return repeated_pool_names(self, "unmanagedNodePools")


class Mk8sOblivusPool(ScaledPool):
    flavor: In[Annotated[str, _OBLIVUS_FLAVORS]]
    """The machine, such as `L40_x1`."""


class Mk8sOblivus(_GpuProvider):
    datacenter: In[Annotated[str, Known("MON1", "OSL1"), IMMUTABLE]]
    """Where the nodes run."""
    node_pools: Opt[Annotated[Seq[Mk8sOblivusPool], BY_NAME]] = None
    """The groups of nodes."""
    ssh_keys: Opt[Annotated[Seq[str], SORTED]] = None
    """Public keys that may log in to the nodes."""


class Mk8sLambdaLabsPool(ScaledPool):
    instance_type: In[Annotated[str, _LAMBDA_INSTANCES]]
    """The machine, such as `gpu_1x_a10`."""


class Mk8sLambdaLabs(_GpuProvider):
    region: In[Annotated[str, _LAMBDA_REGIONS, IMMUTABLE]]
    """Where the nodes run."""
    ssh_key: In[str]
    """The name of a key in the Lambda account that may log in to the nodes."""
    node_pools: Opt[Annotated[Seq[Mk8sLambdaLabsPool], BY_NAME]] = None
    """The groups of nodes."""
    file_systems: Opt[Seq[str]] = None
    """Lambda file systems to mount on the nodes."""


class Mk8sPaperspacePool(ScaledPool):
    machine_type: In[Annotated[str, _PAPERSPACE_MACHINES]]
    """The machine, such as `A4000`."""
    public_ip_type: In[Choice[Literal["none", "dynamic", "static"]]]
    """The kind of public address that each node gets."""
    boot_disk_size: Opt[Literal[50, 100, 250, 500, 1000, 2000]] = None
    """The boot disk's size in GB."""


class Mk8sPaperspace(_GpuProvider):
    region: In[Annotated[str, Known("AMS1", "CA1", "NY2"), IMMUTABLE]]
    """Where the nodes run."""
    network_id: In[str]
    """The private network of the nodes."""
    node_pools: Opt[Annotated[Seq[Mk8sPaperspacePool], BY_NAME]] = None
    """The groups of nodes."""
    shared_drives: Opt[Seq[str]] = None
    """Shared drives to mount on the nodes."""
    user_ids: Opt[Annotated[Seq[str], SORTED]] = None
    """Paperspace users who may reach the nodes."""
