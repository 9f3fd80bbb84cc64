import pytest
import raykiln
import shapes


@pytest.fixture(autouse=True)
def three_threads():
    raykiln.set_threads(3)


@pytest.fixture(scope="session")
def ring():
    return shapes.ring()


@pytest.fixture
def scene(ring):
    return raykiln.Scene.from_mesh(ring.vertices, ring.faces)
