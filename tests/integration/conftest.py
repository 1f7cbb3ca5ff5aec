import pytest


@pytest.fixture
def no_proxy(monkeypatch):
    """Unlike the variable of that name, this also spares each request a search of the environment."""
    monkeypatch.setattr("requests.sessions.get_environ_proxies", lambda *_, **__: {})
