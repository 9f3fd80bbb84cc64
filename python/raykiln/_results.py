"""What queries return. Fields are views of the records that the library wrote, so reading one copies nothing."""

from typing import Any

from ._arrays import Array, view_as_int32

OUTPUTS = (
    "records",
    "count",
    "position",
    "normal",
    "offset",
    "vertices",
    "front_facing",
    "instance_id",
    "cost",
)
"""In the order of the extension's list of results."""


class Result:
    """The arrays of one query, in the library and on the device of its inputs."""

    __slots__ = ("_arrays",)
    _arrays: list[Any]  # set by the extension, which makes the results

    def _output(self, name: str) -> Array:
        index = OUTPUTS.index(name)
        array = self._arrays[index] if index < len(self._arrays) else None
        if array is None:
            raise AttributeError(f"{name} was not asked for: pass outputs=[{name!r}]")
        return array

    @property
    def ids(self) -> Array:
        """(..., 3) int32: primitive, geometry and instance, as a trace's `ignore` takes them."""
        raise NotImplementedError

    @property
    def primitive(self) -> Array:
        """The index of the face in its geometry, or -1 where there is none. int32."""
        return self.ids[..., 0]

    @property
    def geometry(self) -> Array:
        """The index of the geometry in its mesh, or -1. int32."""
        return self.ids[..., 1]

    @property
    def instance(self) -> Array:
        """The index of the instance in the scene, or -1. int32."""
        return self.ids[..., 2]

    def __repr__(self) -> str:
        return f"<raykiln.{type(self).__name__} of shape {tuple(self.primitive.shape)}>"


class Hits(Result):
    """Where rays hit. From `position` on, a field is there if `outputs` named it, and is zero for a miss."""

    __slots__ = ()

    @property
    def t(self) -> Array:
        """The hit is at origin + t * direction. Infinite for a miss and NaN for a bad ray. float32."""
        return self._arrays[0][..., 0]

    @property
    def u(self) -> Array:
        """The weight of the face's second vertex. float32."""
        return self._arrays[0][..., 1]

    @property
    def v(self) -> Array:
        """The weight of the face's third vertex. float32."""
        return self._arrays[0][..., 2]

    @property
    def ids(self) -> Array:
        """(..., 3) int32: primitive, geometry and instance, as a trace's `ignore` takes them."""
        return view_as_int32(self._arrays[0])[..., 3:]

    @property
    def hit(self) -> Array:
        """Whether anything was hit."""
        return self.instance >= 0

    @property
    def position(self) -> Array:
        """(..., 3), in the world. float64 if the origins or poses are."""
        return self._output("position")

    @property
    def normal(self) -> Array:
        """(..., 3) float32, in the world, of unit length, out of the counterclockwise side."""
        return self._output("normal")

    @property
    def offset(self) -> Array:
        """A ray from position + offset * normal (or minus, for the back) cannot hit the face that it leaves."""
        return self._output("offset")

    @property
    def vertices(self) -> Array:
        """(..., 3, 3) float32: the face's corners as its mesh stores them, less `BakedMesh.centre`."""
        return self._output("vertices")

    @property
    def front_facing(self) -> Array:
        """Whether the ray met the side that the normal points out of."""
        return self._output("front_facing")

    @property
    def instance_id(self) -> Array:
        """The instance's entry in `Instances.ids`, or -1. int32."""
        return self._output("instance_id")

    @property
    def cost(self) -> Array:
        """The nodes and leaves that each ray visited. int32."""
        return self._output("cost")


class AllHits(Hits):
    """Hits with a further axis of length `max_hits`: each ray's nearest first, and then misses."""

    __slots__ = ()

    @property
    def count(self) -> Array:
        """All of each ray's hits, those without room too, or -1 for a bad ray. int32."""
        return self._arrays[1]


class Nearest(Result):
    """The nearest surface to each point. Real fields are float64 if the points are, and otherwise float32."""

    __slots__ = ()

    @property
    def distance(self) -> Array:
        """Infinite with nothing in reach, and NaN for a bad point."""
        return self._arrays[0][..., 0]

    @property
    def position(self) -> Array:
        """(..., 3), in the world."""
        return self._arrays[0][..., 1:4]

    @property
    def u(self) -> Array:
        """The weight of the face's second vertex."""
        return self._arrays[0][..., 4]

    @property
    def v(self) -> Array:
        """The weight of the face's third vertex."""
        return self._arrays[0][..., 5]

    @property
    def ids(self) -> Array:
        """(..., 3) int32: primitive, geometry and instance, as a trace's `ignore` takes them."""
        records = self._arrays[0]
        first = 6 * records.dtype.itemsize // 4
        return view_as_int32(records)[..., first : first + 3]

    @property
    def normal(self) -> Array:
        """(..., 3) float32: the face's unit normal in the world, if `outputs` named it."""
        return self._output("normal")


class Overlaps(Result):
    """What touches each region, along a further axis of length `max_found`: the lowest ids first, then -1."""

    __slots__ = ()

    @property
    def ids(self) -> Array:
        """(..., max_found, 3) int32: primitive, geometry and instance."""
        return self._arrays[0]

    @property
    def count(self) -> Array:
        """All that touch each region, those without room too, or -1 for a bad region. int32."""
        return self._arrays[1]
