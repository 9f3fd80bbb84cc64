"""Many scenes in one call."""

import copy
from collections.abc import Iterable
from typing import Any

from . import _native
from ._arrays import Array, library_of
from ._errors import checked
from ._queries import RayQueries
from ._scene import Scene


class Worlds(RayQueries):
    """Many scenes that one call traces, each with rays of its own, as in a batched simulation.

    The first axis of a query's shape counts the worlds: it has their number, or 1 to give all the same rays.
    The worlds are the scenes as they are now. Copies of one scene with moved instances share its meshes.
    """

    def __init__(self, scenes: Iterable[Scene]) -> None:
        self._scenes = [copy.copy(checked("each of scenes", scene, Scene)) for scene in scenes]
        self._root = _native.join_worlds(tuple(scene._root for scene in self._scenes))

    def __len__(self) -> int:
        return len(self._scenes)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._scenes,)


class MovingWorlds(RayQueries):
    """Worlds that all have one scene's instances, each with transforms of its own. Query them as `Worlds`.

    They are built where the transforms are, and only arrays on that device can query them. On a GPU the work
    is queued like a query's, and an instance whose transform is not finite is left out.

    Args:
        scene: Gives the meshes, all of the instances but their transforms, and the place that precision is
            measured from. Later changes to it do not count.
        transforms: (worlds, instances, 4, 4) or (worlds, instances, 3, 4), from each mesh to its world.
    """

    def __init__(self, scene: Scene, transforms: Array) -> None:
        root = checked("scene", scene, Scene)._root
        self._models = _native.model_instances(*_native.parts_of(root)[:2])
        self._origin = _native.describe_tree(root)[1]
        self.move(transforms)

    def move(self, transforms: Array) -> None:
        """Gives every instance a new transform. The number of worlds may change."""
        self._root = _native.place_worlds(library_of((transforms,)), self._models, self._origin, transforms)
