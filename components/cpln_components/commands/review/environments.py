"""Making, removing and ageing review environments. Each function takes a number, and so no other stack."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from cpln_components.commands.review.config import BaseConfig
from cpln_components.commands.review.project import Project, StackSummary, WrongCall
from cpln_components.commands.review.urls import urls_in
from cpln_components.errors import CplnError
from cpln_components.lifecycle.reviews import REVIEW_KEY, pull_request_of, review_stack


def check_base(base: str, stacks: Mapping[str, StackSummary]) -> None:
    lasting = sorted(name for name in stacks if pull_request_of(name) is None)
    if pull_request_of(base) is not None:
        raise WrongCall(f"{base} is a review environment itself. Give --base a stack such as staging.")
    if base not in lasting:
        fix = f"Give --base one of: {', '.join(lasting)}." if lasting else "Make it with `pulumi stack init`."
        raise WrongCall(f"There is no stack {base!r} to copy the config from. {fix}")


def is_environment(project: Project, stack: str) -> bool:
    """Whether `review up` made the stack: it has the tag, or its last update had the mark in its config.

    A name proves nothing, and a local config file may belong to another backend's stack.
    """
    return project.tags(stack).get(REVIEW_KEY) == stack or project.last_setting(stack, REVIEW_KEY) == stack


def require_environment(project: Project, stack: str) -> None:
    if not is_environment(project, stack):
        raise WrongCall(
            f"`review up` did not make the stack {stack}, so it is left alone. If all that it holds may be "
            f"deleted, hand it over: pulumi stack tag set {REVIEW_KEY} {stack} "
            f"--stack {project.full_name(stack)}"
        )


def deploy(
    project: Project, pull_request: int, base: str, options: Sequence[str], say: Callable[[str], None]
) -> list[str]:
    """Makes or updates the environment, and returns its URLs. `options` are those of `pulumi up`."""
    stack, stacks = review_stack(pull_request), project.stacks()
    check_base(base, stacks)
    config = _config_of(project, base)
    config.check()
    if stack in stacks:
        require_environment(project, stack)
    else:
        _create(project, stack, config)
    _copy_config(project, config, stack)
    if withheld := config.withheld():
        say(f"{stack} does not get these secrets of {base}: {', '.join(withheld)}.")
        say(f"To share one that a pull request may use: {config.how_to_share()}")
    # A refresh would use the token that the state holds, which may have been revoked since.
    if not project.run_visibly(stack, "up", "--yes", *options):
        raise CplnError(
            f"The update of {stack} failed. Fix the cause and run this again, or remove what it made "
            f"with `cpln-components review down --pr {pull_request}`."
        )
    return urls_in(project.state(stack))


def remove(project: Project, pull_request: int, base: str | None) -> None:
    """Deletes all that the environment holds, and then its stack. The program is not run."""
    stack = review_stack(pull_request)
    state = project.state(stack)
    if base is not None:
        _copy_config(project, _config_of(project, base), stack)
    else:
        with suppress(CplnError):  # A stack whose first update never ended has no config to restore.
            project.run(stack, "config", "refresh", "--force")
    if state.get("resources"):
        # This also fails while an update holds the stack, so what is pending below was really abandoned.
        project.run(stack, "state", "unprotect", "--all", "--yes")
    if state.get("pending_operations"):
        from cpln_components.commands.review.unrecorded import delete_unrecorded  # It loads Pulumi's SDK.

        delete_unrecorded(project.state(stack, show_secrets=True))
    if not project.run_visibly(stack, "destroy", "--yes", "--skip-preview", "--remove"):
        raise CplnError(
            f"The removal of {stack} failed, and its stack stays. Fix the cause and run this again."
        )


def stale(stacks: Mapping[str, StackSummary], days: float, now: datetime) -> list[int]:
    """The pull requests whose stacks have had no update for that many days, or none at all."""
    found = []
    for name, summary in stacks.items():
        number, updated = pull_request_of(name), summary.last_update
        if number is None or summary.updating:
            continue
        if updated is None or (now - updated) / timedelta(days=1) >= days:
            found.append(number)
    return sorted(found)


def _config_of(project: Project, base: str) -> BaseConfig:
    return BaseConfig(base, project.name, project.settings(base))


def _create(project: Project, stack: str, base: BaseConfig) -> None:
    written = project.settings(stack).get("config")
    if written and REVIEW_KEY not in written:
        raise WrongCall(f"`review up` did not write {project.config_file(stack)}. Move that file away.")
    provider = base.settings.get("secretsprovider", "default")
    project.run(stack, "stack", "init", "--no-select", f"--secrets-provider={provider}")
    project.run(stack, "stack", "tag", "set", REVIEW_KEY, stack)


def _copy_config(project: Project, base: BaseConfig, stack: str) -> None:
    """Writes the stack's file anew, so that a key which the base has dropped goes here too."""
    settings = base.plain_settings()
    settings["config"][REVIEW_KEY] = stack
    project.write_settings(stack, settings)
    for key in base.shared_secrets():  # Pulumi Cloud has a key for each stack, so Pulumi encrypts it anew.
        project.run(base.stack, "config", "cp", key, f"--dest={project.full_name(stack)}")
