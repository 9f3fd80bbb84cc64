"""Ray and point queries on triangle meshes, from scenes that are baked once, on CPUs and NVIDIA GPUs.

>>> import raykiln
>>> scene = raykiln.Scene.from_mesh([[0, 0, 0], [4, 0, 0], [0, 4, 0]], [[0, 1, 2]])
>>> float(scene.trace([1, 1, 5], [0, 0, -1]).t)
5.0
"""

import importlib
from types import ModuleType

from . import _native
from ._errors import DeviceError, Error, FileError, InputError
from ._geometry import Geometry, InstanceFlags, Instances, Mesh
from ._inspect import BakedMesh, SceneInfo, TreeStatistics
from ._pipeline import Export, Pipeline
from ._queries import RayFlags
from ._results import AllHits, Hits, Nearest, Overlaps
from ._scene import Scene
from ._scene import open as open
from ._worlds import MovingWorlds, Worlds

__version__ = _native.VERSION

# `open` is left out so that `from raykiln import *` does not hide Python's.
__all__ = [
    "AllHits",
    "BakedMesh",
    "DeviceError",
    "Error",
    "Export",
    "FileError",
    "Geometry",
    "Hits",
    "InputError",
    "InstanceFlags",
    "Instances",
    "Mesh",
    "MovingWorlds",
    "Nearest",
    "Overlaps",
    "Pipeline",
    "RayFlags",
    "Scene",
    "SceneInfo",
    "TreeStatistics",
    "Worlds",
    "get_threads",
    "set_threads",
]


def set_threads(count: int) -> None:
    """Sets how many threads later calls use, the caller's included. 0, the default, is one for each processor."""
    _native.set_threads(count)


def get_threads() -> int:
    """How many threads calls use."""
    return _native.get_threads()


def __getattr__(name: str) -> ModuleType:
    if name == "trimesh":
        return importlib.import_module(".trimesh", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
