"""An audit in words, as sections of lists. The text and the Markdown form differ only in their layout."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from cpln_components.capacity import Capacity
from cpln_components.commands.audit.access import Grant
from cpln_components.commands.audit.exposure import Exposure
from cpln_components.commands.audit.live_org import title_of
from cpln_components.commands.audit.result import Audit, GvcCapacity
from cpln_components.commands.markdown import ListItem
from cpln_components.models.links import Link

_MOST_LISTED = 25
_MOST_IN_A_LINE = 10
_TOPICS = {"trap": "Traps", "guardrail": "Broken guardrails", "unused": "What nothing uses"}
_COVERAGE = {"query": ", whose query selects it", "undecided query": ", if its query selects it"}


@dataclass(frozen=True)
class Chapter:
    title: str
    entries: list[ListItem]
    remark: str = ""
    """What to know before reading the entries, or in place of them."""


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _shortened(lines: Sequence[str]) -> tuple[str, ...]:
    if len(lines) <= _MOST_LISTED:
        return tuple(lines)
    return (*lines[:_MOST_LISTED], f"and {len(lines) - _MOST_LISTED:,} more, which the JSON form lists")


class Wording:
    """Puts an audit into words, as a summary and chapters.

    All text that comes from the org goes through `quote`, which must keep it from acting as markup.
    """

    def __init__(self, audit: Audit, quote: Callable[[str], str]) -> None:
        self._audit, self._org, self._quote = audit, audit.org, quote

    def summary(self) -> str:
        audit = self._audit
        objects = _counted(sum(map(len, audit.managed.values())), "object")
        counts = (
            f"{_counted(audit.count('error'), 'error')} and {_counted(audit.count('warning'), 'warning')}"
        )
        sentences = [f"{objects} in {_counted(len(audit.capacities), 'GVC')}: {counts}."]
        if waived := audit.count("waived"):
            sentences.append(f"{waived:,} waived.")
        if self._org.gaps or self._org.unreadable:
            sentences.append("Part of the org could not be seen, so there may be more.")
        return " ".join(sentences)

    def chapters(self) -> Iterator[Chapter]:
        if unseen := list(self._unseen()):
            yield Chapter("What could not be seen", unseen)
        yield self._exposure()
        yield self._access()
        for topic, title in _TOPICS.items():
            entries = list(self._findings(topic))
            yield Chapter(title, entries, "" if entries else self._none(*self._org.objects))
        yield self._managers()
        yield self._capacity()

    def _called(self, link: Link) -> str:
        return f"{link.kind} {self._quote(title_of(link))}"

    def _joined(self, texts: Iterable[str]) -> str:
        given = list(texts)
        more = f" and {len(given) - _MOST_IN_A_LINE:,} more" if len(given) > _MOST_IN_A_LINE else ""
        return ", ".join(given[:_MOST_IN_A_LINE]) + more

    def _quoted(self, texts: Iterable[str]) -> str:
        return self._joined(map(self._quote, texts))

    def _none(self, *kinds: str) -> str:
        return "None." if self._org.sees_all(*kinds) else "None that the token could see."

    def _unseen(self) -> Iterator[ListItem]:
        gaps = self._org.gaps
        for reason in dict.fromkeys(gaps.values()):
            yield ListItem(f"{', '.join(kind for kind in gaps if gaps[kind] == reason)}: {reason}.")
        if unjudged := self._audit.unjudged:
            yield ListItem(
                f"{', '.join(unjudged)}: none is reported as unused, since a hidden object may use it."
            )
        if unreadable := sorted(self._org.unreadable, key=lambda link: link.short):
            names = self._joined(map(self._called, unreadable))
            yield ListItem(
                f"{names}: only partly read, since a field has a shape that the library does not know."
            )

    def _exposure(self) -> Chapter:
        entries = [self._exposed(each) for each in self._audit.exposures]
        return Chapter("Open to the internet", entries, "" if entries else self._none("workload", "mk8s"))

    def _exposed(self, exposure: Exposure) -> ListItem:
        ranges = self._quoted(exposure.allowed)
        callers = f"everyone ({ranges})" if exposure.is_open_to_all else ranges
        line = f"{self._called(exposure.link)} admits {callers}"
        if exposure.blocked:
            line += f", except {self._quoted(exposure.blocked)}"
        if exposure.filters_headers:
            line += ", if the request passes its header filters"
        facts = {
            "endpoint": [exposure.endpoint] if exposure.endpoint else [],
            "domains": exposure.domains,
            "ports": exposure.ports,
            "direct ports": exposure.direct_ports,
        }
        return ListItem(
            line, tuple(f"{name}: {self._quoted(texts)}" for name, texts in facts.items() if texts)
        )

    def _access(self) -> Chapter:
        """The chapter on who can reveal each secret.

        Those who can reveal every secret are listed once. Secrets with the same readers share an entry.
        """
        grants = self._audit.grants
        title = "Who can reveal each secret"
        if not grants:
            return Chapter(title, [], self._none("secret"))
        of_all = [grant for grant in next(iter(grants.values())) if grant.coverage == "all"]
        entries = [ListItem("Every secret", tuple(map(self._granted, of_all)))] if of_all else []
        secrets_by_grants: dict[tuple[Grant, ...], list[str]] = {}
        for secret, given in grants.items():
            secrets_by_grants.setdefault(tuple(g for g in given if g.coverage != "all"), []).append(
                secret.name
            )
        rest = secrets_by_grants.pop((), [])
        for own, names in secrets_by_grants.items():
            entries.append(ListItem(self._secrets(names), tuple(map(self._granted, own))))
        is_whole = self._org.sees_all("policy")
        if rest:
            entries.append(
                ListItem(self._secrets(rest), ("nobody else" if is_whole else "no grant in view",))
            )
        return Chapter(title, entries, "" if is_whole else "A policy that is hidden may let in more.")

    def _secrets(self, names: list[str]) -> str:
        return f"secret{'' if len(names) == 1 else 's'} {', '.join(map(self._quote, names))}"

    def _granted(self, grant: Grant) -> str:
        who = self._called(grant.principal)
        if grant.principal.kind in ("group", "identity"):
            named = [", ".join(map(self._called, grant.members))] if grant.members else []
            nobody = "no members" if grant.principal.kind == "group" else "no workload"
            who += f" ({', and '.join([*named, *grant.others]) or nobody})"
        how = f"has {grant.permission} by policy {self._quote(grant.policy)}"
        return f"{who} {how}{_COVERAGE.get(grant.coverage, '')}"

    def _findings(self, topic: str) -> Iterator[ListItem]:
        of_topic = (finding for finding in self._audit.findings if finding.topic == topic)
        for (severity, rule), group in groupby(of_topic, lambda each: (each.severity, each.rule)):
            findings = list(group)
            advice = findings[0].advice if severity != "waived" else ""
            line = f"{severity} {self._quote(rule)} ({len(findings):,})"
            details = [f"{self._called(each.link)}: {self._quote(each.message)}" for each in findings]
            yield ListItem(f"{line}: {advice}" if advice else line, _shortened(details))

    def _managers(self) -> Chapter:
        entries = []
        for manager, links in self._audit.managed.items():
            who = "Nobody"
            if manager:
                tool = str(manager).removesuffix(manager.name).strip()
                who = f"{tool} {self._quote(manager.name)}" if manager.name else tool
            details = [
                f"{kind} ({count:,}): {self._quoted(title_of(link) for link in links if link.kind == kind)}"
                for kind, count in sorted(Counter(link.kind for link in links).items())
            ]
            entries.append(ListItem(f"{who}: {_counted(len(links), 'object')}", tuple(details)))
        remark = "Nobody means that no tool has tagged it, as after the console or cpln apply."
        if not entries:
            return Chapter("Who manages what", [], self._none(*self._org.objects))
        return Chapter("Who manages what", entries, remark if None in self._audit.managed else "")

    def _capacity(self) -> Chapter:
        capacities = self._audit.capacities
        entries = [self._reserved(each) for each in capacities]
        if len(capacities) > 1:
            total = sum((each.reservation.capacity for each in capacities), Capacity())
            is_exact = all(each.locations is not None for each in capacities)
            notes = () if is_exact else ("A GVC whose locations are not known counts as being in one.",)
            entries.append(ListItem(f"In all: {self._figures(total)}", notes))
        remark = "" if self._org.sees_all("workload", "volumeset") else "Hidden objects may reserve more."
        return Chapter("Reserved capacity", entries, remark if entries else self._none("gvc"))

    def _reserved(self, gvc: GvcCapacity) -> ListItem:
        where = "each location" if gvc.locations is None else _counted(len(gvc.locations), "location")
        left_out = [
            f"without {self._called(link)}, whose size is unknown" for link in gvc.reservation.left_out
        ]
        line = f"gvc {self._quote(gvc.gvc)}, in {where}: {self._figures(gvc.reservation.capacity)}"
        return ListItem(line, _shortened(left_out))

    def _figures(self, capacity: Capacity) -> str:
        figures = [f"{name} {amount}" for name, amount in capacity.shown().items()]
        if rates := self._audit.rates:
            cost = rates.monthly_cost(capacity)
            amounts = dict.fromkeys(f"{amount:,.2f}" for amount in (cost.least, cost.most))
            figures.append(f"{' to '.join(amounts)} {rates.currency} a month")
        return "; ".join(figures)
