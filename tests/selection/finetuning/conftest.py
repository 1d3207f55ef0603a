import pytest


@pytest.fixture(scope="session")
def bert(tiny):
    return tiny()
