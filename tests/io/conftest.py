import pytest

from subspacelab.io import read_table


@pytest.fixture
def read(tmp_path):
    """Reads text or bytes as a file."""

    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read
