import pytest

from tests.support.api import serving


@pytest.fixture(scope="session")
def api(cluster):
    with serving(cluster) as shared:
        yield shared
