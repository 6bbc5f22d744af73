import pytest

from tests.lab import packaging


@pytest.fixture(scope="session")
def from_tarball(tmp_path_factory):
    return packaging.install_from_tarball(tmp_path_factory.mktemp("tarball"))
