"""A pod's volumes and variables, from the Secrets and ConfigMaps that it names."""

import base64
import re
from pathlib import Path

from cpln_sandbox.cluster.container import CannotStart, Host
from cpln_sandbox.kube import Object

_NOT_MOUNTED = "ContainerCreating"
_BAD_CONFIG = "CreateContainerConfigError"


def write_volumes(host: Host, pod: Object) -> None:
    """Make or refresh a folder per volume. Those not from a Secret or a ConfigMap start empty."""
    for volume in pod["spec"].get("volumes", []):
        folder = host.pod_folder(pod) / "volumes" / volume["name"]
        folder.mkdir(parents=True, exist_ok=True)
        for kind in ("secret", "configMap"):
            if source := volume.get(kind):
                data = _data(host, pod, kind, source, _NOT_MOUNTED)
                paths = {item["path"]: item["key"] for item in source.get("items", [])} or {
                    k: k for k in data
                }
                found = {path: _value(data, key, source, _NOT_MOUNTED) for path, key in paths.items()}
                _mirror(folder, {folder / path: value for path, value in found.items() if value is not None})


def resolve_env(host: Host, pod: Object, container: Object) -> dict[str, str]:
    env: dict[str, str] = {}
    for source in container.get("envFrom", []):
        for kind in ("secret", "configMap"):
            if reference := source.get(f"{kind}Ref"):
                for key, value in _data(host, pod, kind, reference, _BAD_CONFIG).items():
                    env[source.get("prefix", "") + key] = value.decode(errors="replace")
    for variable in container.get("env", []):
        origin = variable.get("valueFrom", {})
        if not origin:
            env[variable["name"]] = _expand(variable.get("value", ""), env)
        elif "fieldRef" in origin:
            env[variable["name"]] = _field(pod, origin["fieldRef"]["fieldPath"])
        for kind in ("secret", "configMap"):
            if reference := origin.get(f"{kind}KeyRef"):
                data = _data(host, pod, kind, reference, _BAD_CONFIG)
                if (found := _value(data, reference["key"], reference, _BAD_CONFIG)) is not None:
                    env[variable["name"]] = found.decode(errors="replace")
    return env


def _data(host: Host, pod: Object, kind: str, reference: Object, reason: str) -> dict[str, bytes]:
    name = reference.get("secretName") or reference["name"]
    mirror = host.secrets if kind == "secret" else host.config_maps
    found = mirror.objects.get((pod["metadata"]["namespace"], name))
    if found is None:
        if reference.get("optional"):
            return {}
        raise CannotStart(reason, f'{kind.lower()} "{name}" not found')
    text, encoded = ({}, "data") if kind == "secret" else (found.get("data", {}), "binaryData")
    return {key: value.encode() for key, value in text.items()} | {
        key: base64.b64decode(value) for key, value in found.get(encoded, {}).items()
    }


def _value(data: dict[str, bytes], key: str, reference: Object, reason: str) -> bytes | None:
    if key not in data and not reference.get("optional"):
        raise CannotStart(
            reason, f'key "{key}" not found in "{reference.get("secretName") or reference["name"]}"'
        )
    return data.get(key)


def _mirror(folder: Path, files: dict[Path, bytes]) -> None:
    for stale in [path for path in folder.rglob("*") if path.is_file() and path not in files]:
        stale.unlink()
    for path, content in files.items():
        if not path.exists() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = folder.with_name(f".{folder.name}")  # So that no reader sees half a file.
            draft.write_bytes(content)
            draft.replace(path)


def _expand(value: str, env: dict[str, str]) -> str:
    return re.sub(
        r"\$\$|\$\(([^)]+)\)", lambda found: env.get(found[1], found[0]) if found[1] else "$", value
    )


def _field(pod: Object, path: str) -> str:
    if entry := re.fullmatch(r"metadata\.(labels|annotations)\['(.+)'\]", path):
        return str(pod["metadata"].get(entry[1], {}).get(entry[2], ""))
    part, name = path.split(".", 1)
    return str(pod[part].get(name, ""))
