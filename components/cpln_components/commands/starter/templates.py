"""Makes a new project from one of the examples, and adds its packages, policies, workflows and README."""

import re
from dataclasses import dataclass

from cpln_components.commands.starter.packages import packages_for
from cpln_components.commands.starter.shipped import files_in, filled, policy_pack, shipped
from cpln_components.commands.starter.site import Site
from cpln_components.commands.starter.workflows import FOLDER, workflow_files

_SECOND_README = "README.pulumi.md"


@dataclass(frozen=True)
class NewProject:
    files: dict[str, str | bytes]
    """By their paths from the site's root."""
    notes: list[str]
    """What to tell the user about them."""
    install: str
    deploy: str
    """The command that deploys it to a sandbox once."""
    serve: str
    """The command that deploys it to a sandbox that stays, and that really runs its workloads."""


def example_files(template: str, *, name: str, org: str) -> dict[str, str]:
    """Returns the text of an example's program, stacks and test, by their paths in the project."""
    example = shipped(f"examples/{template}")
    files = {
        path.relative_to(example).as_posix(): path.read_text(encoding="utf-8") for path in files_in(example)
    }
    files["Pulumi.yaml"] = files["Pulumi.yaml"].replace(f"name: {template}\n", f'name: "{name}"\n')
    for stack in ("dev", "staging", "prod"):  # The stack `sandbox` keeps the sandbox's org.
        config = f"Pulumi.{stack}.yaml"
        files[config] = re.sub(r"(?m): acme(-\w+)?$", rf': "{org}\1"', files[config])
    return files


def new_project(site: Site, program: dict[str, str], *, name: str, is_platform: bool) -> NewProject:
    """Surrounds a program's files with the rest of a project.

    A platform needs a cluster, and exists once in its org, so a pull request cannot have a copy of it.
    """
    packages = packages_for(site, name)
    option = "" if is_platform else " --no-cluster"
    update = "pulumi stack init sandbox && pulumi up --yes"
    deploy = f"cpln-sandbox run{option} -- sh -c '{update}'"
    serve = f'cpln-sandbox up{option} --containers && eval "$(cpln-sandbox env)" && {update}'
    files = program | {f"policies/{file}": text for file, text in policy_pack().items()}
    runtime = f"runtime:\n  name: python\n  options:\n    {packages.runtime_option}\n"
    files["Pulumi.yaml"] = files["Pulumi.yaml"].replace("runtime: python\n", runtime)
    if packages.runtime_option == "toolchain: pip":
        pack = "policies/PulumiPolicy.yaml"
        files[pack] = files[pack].replace("runtime: python\n", runtime)
    files[".gitignore"] = filled("gitignore.in")
    files["README.md"] = filled(
        "README.md.in",
        name=name,
        install=packages.install,
        checks=packages.checks,
        deploy=deploy,
        reviews="" if is_platform else ", a copy for each pull request with the label `review`,",
        notes=program.get("README.md", "").partition("\n")[2],  # The example's own, without its title.
    )
    notes = _make_way(site, files)
    workflows = workflow_files(site, name=name, checks=packages.checks, has_reviews=not is_platform)
    if site.root != site.folder or f"{FOLDER}/stack.yml" not in workflows:
        names = ", ".join(path.rpartition("/")[2] for path in workflows)
        notes.append(f"The workflows are in {site.root / FOLDER}: {names}.")
    placed = {site.from_root(path): content for path, content in (files | packages.files).items()}
    return NewProject(placed | workflows, notes, packages.install, deploy, serve)


def _make_way(site: Site, files: dict[str, str]) -> list[str]:
    """Leaves the folder its own README and .gitignore, and returns what to tell the user about that."""
    notes = []
    if site.has("README.md"):
        files[_SECOND_README] = files.pop("README.md")
        notes.append(f"Your README.md is unchanged. The project's own is {_SECOND_README}.")
    if site.has(".gitignore"):
        del files[".gitignore"]
    return notes


def complete_gitignore(site: Site) -> list[str]:
    """Appends the project's patterns that the folder's .gitignore lacks, and returns notes for the user."""
    path = site.folder / ".gitignore"
    lacking = [line for line in filled("gitignore.in").splitlines() if not line.startswith("#")]
    try:
        own = path.read_bytes()
        lacking = [each for each in lacking if each.encode() not in own.splitlines()]
        if not lacking:
            return []
        newline = "\r\n" if b"\r\n" in own else "\n"
        lines = lacking if own.endswith(b"\n") else ["", *lacking]
        with path.open("a", encoding="utf-8", newline=newline) as file:
            file.writelines(f"{line}\n" for line in lines)
    except OSError as error:
        return [f"Can't add to your .gitignore: {error.strerror}. It needs: {' '.join(lacking)}"]
    return [f"Added to your .gitignore: {' '.join(lacking)}"]
