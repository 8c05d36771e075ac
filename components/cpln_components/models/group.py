"""Groups of users and service accounts."""

from collections.abc import Iterator
from typing import Annotated, Literal

from cpln_components.models.base import SERVER_FIELDS, Model, Resource
from cpln_components.models.errors import Fault
from cpln_components.models.formats import Format
from cpln_components.models.links import LinkTo
from cpln_components.models.marks import SORTED, Count, Default
from cpln_components.models.query import Query
from cpln_components.models.values import Choice, In, Opt, Seq, known

__all__ = ["Group", "IdentityMatcher"]

_Member = Annotated[str, LinkTo("user", "serviceaccount")]


def _is_jmespath(text: str) -> bool:
    import jmespath  # Imported late, because only a group with a matcher needs it.

    return jmespath.compile(text) is not None


_JMESPATH = Format(
    "jmespath", _is_jmespath, "a JMESPath expression", "write it like \"contains(groups, 'ops')\""
)


class IdentityMatcher(Model):
    """Makes a member of whoever signs in with matching claims, such as those of a SAML provider."""

    expression: In[str]
    """Evaluated on the user's claims; true means a member."""
    language: In[Annotated[Choice[Literal["jmespath", "javascript"]], Default("jmespath")]]
    """The expression's language; usually `jmespath`."""

    def rules(self) -> Iterator[Fault]:
        if self.language == "jmespath" and (expression := known(self.expression)):
            yield from _JMESPATH.faults_at(("expression",), expression)


class Group(Resource):
    """Principals that policies treat as one. `superusers` and `viewers` are built in and can't be deleted."""

    kind = "group"
    read_only = SERVER_FIELDS | {"origin"}

    member_links: Opt[Annotated[Seq[_Member], Count(hi=200), SORTED]] = None
    """`//user/EMAIL` or `//serviceaccount/NAME`. A group can't hold groups or identities."""
    member_query: Opt[Query] = None
    """Users that match are members too."""
    identity_matcher: Opt[IdentityMatcher] = None
    """Users whose sign-in matches are members too."""
