import pytest
from support import T0, write_obj


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def triangle():
    return write_obj("triangle.obj", [T0])
