"""`cpln-components convert`."""

from typing import Annotated

import typer

from cpln_components.cli.options import AllowUnknown, GvcOfFiles, OrgOfFiles, Paths
from cpln_components.cli.writing import (
    Namespace,
    Output,
    SetConfig,
    Target,
    To,
    check_options,
    deliver,
    working,
)


def convert(
    paths: Paths,
    to: To,
    org: OrgOfFiles = None,
    gvc: GvcOfFiles = None,
    output: Output = None,
    namespace: Namespace = None,
    reveal: Annotated[
        bool, typer.Option("--reveal", help="python: write secret values in the program, in the clear.")
    ] = False,
    set_config: SetConfig = None,
    allow_unknown: AllowUnknown = False,
) -> None:
    """Convert manifests and custom resources to each other or to Python, offline.

    YAML keeps the secret values of its input. A program reads them from Pulumi config.

    \b
    Examples:
      cpln-components convert app.yaml --to crd --org acme --gvc shop
      cpln-components convert deploy/ --to manifest | cpln apply -f -
      cpln-components convert deploy/ --to python -o __main__.py --set-config dev
    """
    from cpln_components.codegen import stack_config
    from cpln_components.codegen.objects import from_manifest
    from cpln_components.codegen.yaml_output import as_custom_resources, as_manifests
    from cpln_components.errors import CplnError
    from cpln_components.manifests import read_manifests

    check_options(to, namespace=namespace, set_config=set_config, reveal=reveal)
    warnings: list[object] = []
    manifests = read_manifests(
        paths, org=org, gvc=gvc, allow_unknown=allow_unknown, on_warning=warnings.append
    )
    orgs = sorted({manifest.org for manifest in manifests if manifest.org})
    if len(orgs) > 1:
        raise CplnError(f"These files are for several orgs ({', '.join(orgs)}). Convert one org at a time.")
    org = org or next(iter(orgs), None)
    objects = [from_manifest(manifest) for manifest in manifests]
    with working() as progress:
        if to is Target.PYTHON:
            from cpln_components.codegen.program import as_program, what_to_set

            written = as_program(objects, org=org, reveal=reveal)
            if set_config is None:
                written.notes += what_to_set(written.settings)
            else:
                stack_config.store(written.settings, set_config, progress)
        elif to is Target.CRD:
            written = as_custom_resources(objects, org=org, namespace=namespace)
        else:
            written = as_manifests(objects)
    written.notes[:0] = map(str, warnings)
    in_the_clear = reveal or to is not Target.PYTHON
    deliver(written, output, private=in_the_clear and any(item.secret_paths for item in objects))
