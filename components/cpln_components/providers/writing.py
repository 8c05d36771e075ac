"""One create or update. Each attempt starts from what is there, so it is safe after a lost reply."""

from cpln_components.client import ApiError, Client, NotFound
from cpln_components.client.rest import json_of
from cpln_components.errors import CplnError
from cpln_components.models.cluster_names import OWNER_TAG
from cpln_components.models.compare import differences
from cpln_components.models.values import Json
from cpln_components.providers.declared import Declared
from cpln_components.providers.edits import REDEPLOY_TAG, check_replace, needs_redeploy, patch_for, timestamp
from cpln_components.providers.ownership import Owner, check_match, check_release
from cpln_components.providers.refusals import redacted, refusal


class Write:
    def __init__(self, client: Client, new: Declared, old: Declared | None, *, holder: str) -> None:
        self.client = client
        self.new = new
        self.old = old
        self.owner = new.owner(holder)
        self.bootstrap: Json | None = None
        """An agent's one-time configuration, which only the reply to its creation has."""
        self._posted = self._matched = False
        self._look_first = old is not None or new.flag("adopt")
        revisions = [(each.props.get("secretRevisions") or {}) if each else {} for each in (old, new)]
        self._redeploy = {REDEPLOY_TAG: timestamp()} if needs_redeploy(*revisions) else {}

    def run(self) -> Json:
        """The object as stored."""
        try:
            return self.client.retry(self._attempt, also=lambda error: error.status == 409)
        except ApiError as error:
            if error.status in (401, 403) or error.status >= 500:
                raise CplnError(redacted(f"{self.new.title}: {error}", self.new.secrets)) from None
            reply = {"message": error.message, "code": error.code, "details": error.details}
            raise refusal(self.new.title, error.status, reply, secrets=self.new.secrets) from None

    def check_claim(self, live: Json) -> None:
        """Raises unless the object is this stack's, or may become so."""
        new, found = self.new, Owner.of(live)
        untagged_since = found is None and self.old is not None and self.old.props["objectId"] == live["id"]
        if self.owner.holds(found) or untagged_since:
            kept = found is not None and found.keep
            check_replace(new.org, live, new.body, allow_replace=new.flag("allowReplace"), was_kept=kept)
            return
        check_release(new.title, found, self.owner, adopt=new.flag("adopt"))
        whole = self.client.get(new.reveal_path) if new.kind.name == "secret" else live
        check_match(new.org, new.body, new.managed_view(whole))
        self._matched = True

    def _attempt(self) -> Json:
        live = self.client.find_once(self.new.path) if self._look_first else None
        self._look_first = True
        if live is None:
            return self._create()
        if self._posted and Owner.of(live) == self.owner:
            if self.new.kind.name != "agent" or self.bootstrap:
                return live
            self.client.delete(self.new.path)  # ours, and useless without the reply that was lost
            return self._create()
        self.check_claim(live)
        return self._update(live)

    def _create(self) -> Json:
        self._posted = True
        try:
            reply = self.client.send_once("POST", self.new.collection, self.owner.tagging(self.new.body))
        except ApiError as error:
            # The status for a name that is taken is not documented.
            if error.status == 400 and (live := self.client.find(self.new.path)):
                self.check_claim(live)
                return self._update(live)
            raise
        if self.new.kind.name == "agent":
            self.bootstrap = json_of(reply).get("status", {}).get("bootstrapConfig")
        return self.client.get(self.new.path)

    def _update(self, live: Json) -> Json:
        new = self.new
        wanted = self.owner.tagging(new.over(live, self.old))
        wanted["tags"] |= self._redeploy
        if new.kind.name == "secret" and (
            self._matched or (self.old and self.old.props["data"] == new.props["data"])
        ):
            del wanted["data"]
        patch: Json = {"tags": {OWNER_TAG: str(self.owner), **self._redeploy}}
        if differences(wanted, live, org=new.org, gvc=wanted.get("gvc")):
            patch = patch_for(wanted, live)
        elif patch["tags"].items() <= (live.get("tags") or {}).items():
            return live
        patch |= {"id": live["id"], "version": live["version"]}
        try:
            return json_of(self.client.send_once("PATCH", new.path, patch))
        except NotFound:
            if self.client.find(new.path):
                raise
            return self._create()
