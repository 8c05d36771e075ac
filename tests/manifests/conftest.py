import pytest

from cpln_components.manifests import InvalidManifests, read_manifests
from cpln_components.models import to_api


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file in the working folder, so that messages name it shortly."""
    monkeypatch.chdir(tmp_path)

    def write(content, name="m.yaml"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write


@pytest.fixture
def read(write):
    return lambda content, **options: [
        to_api(m.resource) for m in read_manifests([write(content)], **options)
    ]


@pytest.fixture
def refused(read):
    def refused(content, **options):
        with pytest.raises(InvalidManifests) as error:
            read(content, **options)
        return str(error.value)

    return refused
