from pathlib import Path

import pytest


@pytest.fixture
def notes():
    """A small chart of our own."""
    return Path(__file__).parent / "notes"


@pytest.fixture
def warnings(monkeypatch):
    said = []
    monkeypatch.setattr("pulumi.log.warn", lambda message, *_, **__: said.append(message))
    return said
