"""A managed cluster whose nodes are on AWS."""

from collections.abc import Iterator
from typing import Annotated, Literal

from cpln_components.models.base import Model
from cpln_components.models.errors import Fault
from cpln_components.models.marks import (
    IMMUTABLE,
    UNQUOTED,
    Count,
    Default,
    Keys,
    Known,
    Length,
    Pattern,
    Range,
)
from cpln_components.models.mk8s.nodes import BY_NAME, Mk8sVpcNetworking, ScaledPool, ScaledProvider, Text
from cpln_components.models.values import Choice, In, Map, Opt, Seq, known


def _or_parameter(regex: str, example: str) -> Pattern:
    return Pattern(rf"^({regex}|resolve:ssm:.+)$", f"{example}, or resolve:ssm:PARAMETER")


_REGIONS = Known(
    "af-south-1", "ap-east-1", "ap-northeast-1", "ap-northeast-2", "ap-northeast-3", "ap-south-1",
    "ap-south-2", "ap-southeast-1", "ap-southeast-2", "ap-southeast-3", "ap-southeast-4", "ca-central-1",
    "eu-central-1", "eu-central-2", "eu-north-1", "eu-south-1", "eu-south-2", "eu-west-1", "eu-west-2",
    "eu-west-3", "me-central-1", "me-south-1", "sa-east-1", "us-east-1", "us-east-2", "us-west-1",
    "us-west-2",
)  # fmt: skip
_IMAGES = Known(
    "amazon/al2023", "amazon/amzn2", "ubuntu/bionic-18.04", "ubuntu/focal-20.04", "ubuntu/focal-20.04+nvidia",
    "ubuntu/jammy-22.04", "ubuntu/jammy-22.04+nvidia", "ubuntu/noble-24.04", "ubuntu/noble-24.04+nvidia",
)  # fmt: skip
_Role = Annotated[str, Pattern(r"^arn:aws:iam::[0-9]+:role/.+$", "arn:aws:iam::ACCOUNT:role/NAME")]
_Policy = Annotated[
    str, Pattern(r"^arn:aws:iam::([0-9]+|aws):policy/.+$", "arn:aws:iam::ACCOUNT:policy/NAME")
]
_SecurityGroup = Annotated[str, _or_parameter("sg-[a-f0-9]+", "an id like sg-0a1b2c")]
_Subnet = Annotated[str, _or_parameter("subnet-[a-f0-9]+", "an id like subnet-0a1b2c")]
_TAG_CHARACTERS = "letters, digits, spaces and =_+:./@-"
_Tags = Annotated[
    Map[Annotated[Text, Length(hi=256), Pattern(r"^[-\w =+:./@]+$", _TAG_CHARACTERS)]],
    Keys(r"^[-\w =+:./@]{1,128}$", f"at most 128 of {_TAG_CHARACTERS}"),
]
_Script = Annotated[Text, Pattern(r"^\s*(#!|resolve:ssm:|\Z)", "a script that starts with #!"), UNQUOTED]
_SpotStrategy = Literal[
    "lowest-price", "capacity-optimized", "capacity-optimized-prioritized", "price-capacity-optimized"
]


class Mk8sAwsImage(Model):
    one_of = (("recommended", "exact"),)

    recommended: Opt[Annotated[str, _IMAGES]] = None
    """The newest image of a supported system, such as `ubuntu/noble-24.04`."""
    exact: Opt[Annotated[str, _or_parameter("ami-[0-9a-f]+", "an id like ami-0a1b2c")]] = None
    """One AMI."""


class Mk8sAwsRole(Model):
    role_arn: In[_Role]
    """The role to assume."""
    external_id: Opt[str] = None
    """The external id that its trust policy asks for."""
    session_name_prefix: Opt[Annotated[str, Length(hi=50)]] = None
    """Starts the session's name, as CloudTrail shows it."""


class Mk8sAwsCpuOptions(Model):
    nested_virtualization: Opt[bool] = None
    """Whether nodes can run virtual machines."""


class Mk8sAwsPool(ScaledPool):
    instance_types: In[Annotated[Seq[str], Count(1)]]
    """The EC2 types to choose from."""
    subnet_ids: In[Annotated[Seq[_Subnet], Count(1)]]
    """The subnets that nodes are spread over."""
    boot_disk_size: In[Annotated[int, Range(20), Default(20)]]
    """The boot disk's size in GB; usually 20."""
    on_demand_base_capacity: In[Annotated[int, Range(0), Default(0)]]
    """How many nodes are always on demand and never spot; usually 0."""
    on_demand_percentage_above_base_capacity: In[Annotated[int, Range(0, 100), Default(0)]]
    """The share of further nodes that are on demand, in percent; 0 makes them all spot."""
    spot_allocation_strategy: Opt[Annotated[Choice[_SpotStrategy], Default("lowest-price")]] = None
    """How spot instances are chosen. Default: `lowest-price`."""
    override_image: Opt[Mk8sAwsImage] = None
    """The image of this pool's nodes. Default: the cluster's image."""
    extra_security_group_ids: Opt[Seq[_SecurityGroup]] = None
    """Security groups beside the cluster's."""
    cpu_options: Opt[Mk8sAwsCpuOptions] = None
    """Processor features."""

    def rules(self) -> Iterator[Fault]:
        yield from super().rules()
        base, most = known(self.on_demand_base_capacity), known(self.max_size)
        if base is not None and most is not None and base > most:
            yield Fault(("onDemandBaseCapacity",), "is above maxSize", "lower it, or raise maxSize")


class Mk8sAws(ScaledProvider):
    region: In[Annotated[str, _REGIONS, IMMUTABLE]]
    """Where the nodes run."""
    vpc_id: In[Annotated[str, _or_parameter("vpc-[a-f0-9]+", "an id like vpc-0a1b2c"), IMMUTABLE]]
    """The VPC of the nodes."""
    deploy_role_arn: In[_Role]
    """The role that Control Plane assumes to make the nodes."""
    deploy_role_chain: Opt[Seq[Mk8sAwsRole]] = None
    """Further roles to assume, in order."""
    image: In[Mk8sAwsImage]
    """The nodes' image."""
    node_pools: Opt[Annotated[Seq[Mk8sAwsPool], BY_NAME]] = None
    """The groups of nodes. Each is an Auto Scaling group."""
    networking: Opt[Mk8sVpcNetworking] = None
    """Address ranges and DNS."""
    pre_install_script: Opt[_Script] = None
    """Runs as root on each new node, before Kubernetes is installed. It may be `resolve:ssm:PARAMETER`."""
    aws_tags: Opt[Annotated[_Tags, Count(hi=10)]] = None
    """Tags for all that is made in AWS."""
    skip_create_roles: Opt[Annotated[bool, Default(False)]] = None
    """Whether you make the nodes' IAM roles yourself. Default: false."""
    key_pair: Opt[str] = None
    """The EC2 key pair for SSH. Default: none."""
    disk_encryption_key_arn: Opt[Annotated[str, _or_parameter("arn:aws:kms:.+", "a KMS key's ARN")]] = None
    """The KMS key for the nodes' disks."""
    security_group_ids: Opt[Seq[_SecurityGroup]] = None
    """Security groups for every node."""
    extra_node_policies: Opt[Seq[_Policy]] = None
    """IAM policies to attach to the nodes' role."""
