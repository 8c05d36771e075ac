import pytest


@pytest.fixture
def app(tmp_path):
    """A context that holds only a Dockerfile."""
    (tmp_path / "app").mkdir()
    (tmp_path / "app/Dockerfile").write_text("FROM scratch\nCOPY . /app\n")
    return tmp_path / "app"
