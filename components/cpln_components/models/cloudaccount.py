"""Cloud accounts: the trust that lets identities reach a cloud without stored credentials."""

from collections.abc import Iterator
from typing import Annotated, Literal

from cpln_components.models.base import Model, Resource, Status
from cpln_components.models.common import SecretLink
from cpln_components.models.errors import Fault
from cpln_components.models.marks import IMMUTABLE, Length, Pattern
from cpln_components.models.values import Choice, In, Opt, known

__all__ = ["CloudAccount", "CloudAccountData", "CloudAccountStatus"]

_FIELD_OF_PROVIDER = {"aws": "roleArn", "gcp": "projectId", "azure": "secretLink", "ngs": "secretLink"}
_ROLE = Pattern(
    r"^arn:(aws|aws-us-gov|aws-cn):iam::[0-9]+:role/(.*/)?[^/]{1,64}$",
    "arn:aws:iam::ACCOUNT:role/NAME, with a name of at most 64 characters",
)
_POLICY = Pattern(
    r"^arn:(aws|aws-us-gov|aws-cn):iam::([0-9]+|aws):policy/(.*/)?[^/]+$", "arn:aws:iam::ACCOUNT:policy/NAME"
)
_PROJECT = Pattern(r"[a-z]([a-z]|-|[0-9])+", "the project's id, in lower case")


class CloudAccountData(Model):
    """How to reach the cloud: the one field that belongs to the provider."""

    one_of = (("roleArn", "projectId", "secretLink"),)

    role_arn: Opt[Annotated[str, _ROLE]] = None
    """For `aws`: the role that Control Plane assumes."""
    project_id: Opt[Annotated[str, Length(6, 30), _PROJECT]] = None
    """For `gcp`: the project."""
    secret_link: Opt[SecretLink] = None
    """For `azure`, an azure-sdk or azure-connector secret; for `ngs`, a nats-account secret."""
    boundary_policy_arn: Opt[Annotated[str, _POLICY]] = None
    """For `aws`: a permissions boundary, either of the role's own account or one of AWS's."""

    def rules(self) -> Iterator[Fault]:
        boundary, role = known(self.boundary_policy_arn), known(self.role_arn)
        path = ("boundaryPolicyArn",)
        if boundary and self.role_arn is None:
            yield Fault(path, "is only for the provider aws", "remove it")
        elif boundary and role:
            _, partition, _, _, account, *_ = role.split(":")
            if not boundary.startswith((f"arn:{partition}:iam::{account}:", f"arn:{partition}:iam::aws:")):
                fix = "use a policy of that account, or one that AWS manages"
                yield Fault(path, "is not in the partition and account of roleArn", fix)


class CloudAccount(Resource):
    """An account with AWS, Google Cloud, Azure or NATS (NGS) in which Control Plane may grant access."""

    kind = "cloudaccount"

    provider: In[Annotated[Choice[Literal["aws", "gcp", "azure", "ngs"]], IMMUTABLE]]
    """Whose cloud it is."""
    data: In[CloudAccountData]
    """How Control Plane reaches the cloud."""

    def rules(self) -> Iterator[Fault]:
        provider, data = known(self.provider), known(self.data)
        if provider and data and data.api_value(wanted := _FIELD_OF_PROVIDER[provider]) is None:
            for field in CloudAccountData.one_of[0]:
                if known(data.api_value(field)) is not None:
                    yield Fault(("data", field), f"does not go with provider {provider}", f"set {wanted}")


class CloudAccountStatus(Status):
    usable: bool | None = None
    """Whether the last check of the trust succeeded."""
    last_checked: str | None = None
    last_error: str | None = None
