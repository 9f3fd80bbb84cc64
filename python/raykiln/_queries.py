"""Ray and point queries. The extension broadcasts and checks their arguments."""

import enum
from collections.abc import Iterable, Mapping
from math import inf
from typing import Any, Literal, TypeAlias

from . import _native
from ._arrays import Array
from ._errors import choose
from ._native import query
from ._results import OUTPUTS, AllHits, Hits, Nearest, Overlaps, Result

HitOutput: TypeAlias = Literal[
    "position", "normal", "offset", "vertices", "front_facing", "instance_id", "cost"
]
Interior: TypeAlias = Literal["auto", "enclosed", "below_x", "below_y", "below_z"]

_TRACE, _OCCLUDED, _TRACE_ALL, _NEAREST, _CONTAINS, _SIGNED_DISTANCE, _BOXES, _SPHERES = range(8)
_HIT_OUTPUTS: dict[object, int] = {name: 1 << index for index, name in enumerate(OUTPUTS) if index >= 2}
_NEAREST_OUTPUTS: dict[object, int] = {"normal": _HIT_OUTPUTS["normal"]}
_INTERIORS: dict[object, int] = {"auto": 0, "enclosed": 1, "below_x": 2, "below_y": 3, "below_z": 4}


class RayFlags(enum.IntFlag):
    """DXR's ray flags. A face's front is the side from which its corners run counterclockwise."""

    FORCE_OPAQUE = 1
    FORCE_NON_OPAQUE = 2
    ACCEPT_FIRST_HIT = 4
    CULL_BACK = 0x10
    CULL_FRONT = 0x20
    CULL_OPAQUE = 0x40
    CULL_NON_OPAQUE = 0x80


def _wanted(outputs: Iterable[str], choices: Mapping[object, int]) -> int:
    names = {outputs} if isinstance(outputs, str) else set(outputs)
    return sum(choose("outputs", name, choices) for name in names)


class RayQueries:
    """The ray queries of a scene, and of many worlds."""

    _root: _native.Structure | None

    def trace(
        self,
        origins: Array,
        directions: Array,
        *,
        tmin: Array = 0.0,
        tmax: Array = inf,
        poses: Array | None = None,
        mask: Array = 255,
        ignore: Result | Array | None = None,
        flags: int = 0,
        outputs: Iterable[HitOutput] = (),
        out: Hits | None = None,
        check: bool = True,
    ) -> Hits:
        """The nearest hit of each ray origin + t * direction, for tmin < t < tmax.

        The leading axes of all arrays broadcast as NumPy's do, without being expanded, and give the
        result's shape. If any array is on a GPU, the work is queued there and the results stay there.

        Args:
            origins: (..., 3). In float64 they keep their precision far from the origin.
            directions: (..., 3), of any length but zero.
            tmin: A number, or one for each ray.
            tmax: Likewise.
            poses: (..., 4, 4) or (..., 3, 4) transforms from a sensor to the world. The rays are then the
                sensor's pattern, traced from every pose: the axes of the poses come before theirs.
            mask: From 0 to 255, or an integer for each ray, whose low 8 bits count. A ray sees the
                instances whose masks share a bit with its own.
            ignore: An earlier result, or (..., 3) integers: the primitive, geometry and instance that each
                ray passes through. -1 as the primitive is the whole instance, and as the instance nothing.
            flags: `RayFlags`.
            outputs: Further fields of `Hits` to fill in, such as "normal".
            out: The result of an earlier call of this shape. All of its fields are overwritten.
            check: Whether a ray that is not finite, or has no direction or range, raises `InputError`.
                Otherwise, and always on a GPU, it gets NaN for t.
        """
        inputs = (origins, directions, tmin, tmax, poses, getattr(ignore, "ids", ignore), None, mask)
        wanted = _wanted(outputs, _HIT_OUTPUTS) if outputs else 0
        return query(_TRACE, self._root, inputs, Hits, out, check, flags, wanted)

    def occluded(
        self,
        origins: Array,
        directions: Array,
        *,
        tmin: Array = 0.0,
        tmax: Array = inf,
        poses: Array | None = None,
        mask: Array = 255,
        ignore: Result | Array | None = None,
        flags: int = 0,
        out: Array | None = None,
        check: bool = True,
    ) -> Array:
        """Whether each ray hits anything, which is quicker than `trace` and takes its arguments.

        `out` is a contiguous bool array. A bad ray that is not checked gets False.
        """
        inputs = (origins, directions, tmin, tmax, poses, getattr(ignore, "ids", ignore), None, mask)
        return query(_OCCLUDED, self._root, inputs, None, out, check, flags)

    def trace_all(
        self,
        origins: Array,
        directions: Array,
        *,
        max_hits: int = 8,
        tmin: Array = 0.0,
        tmax: Array = inf,
        poses: Array | None = None,
        mask: Array = 255,
        ignore: Result | Array | None = None,
        flags: int = 0,
        outputs: Iterable[HitOutput] = (),
        out: AllHits | None = None,
        check: bool = True,
    ) -> AllHits:
        """Each ray's nearest `max_hits` crossings, and a count of them all. See `trace` for the rest.

        A ray through an edge or vertex that faces share crosses once.
        """
        inputs = (origins, directions, tmin, tmax, poses, getattr(ignore, "ids", ignore), None, mask)
        wanted = _wanted(outputs, _HIT_OUTPUTS)
        return query(_TRACE_ALL, self._root, inputs, AllHits, out, check, flags, wanted, max_hits)


def _point_inputs(first: Array, second: Array, radius: Array, mask: Array) -> tuple[Any, ...]:
    return (first, second, None, None, None, None, radius, mask)


class PointQueries:
    """The point and region queries of `Scene`."""

    _root: _native.Structure | None

    def nearest(
        self,
        points: Array,
        *,
        radius: Array | None = None,
        signed: bool = False,
        interior: Interior = "auto",
        mask: Array = 255,
        outputs: Iterable[Literal["normal"]] = (),
        out: Nearest | None = None,
        check: bool = True,
    ) -> Nearest:
        """The closest point of any triangle to each point. Arrays are treated as in `trace`.

        Args:
            points: (..., 3). Results are float64 if these are, or are integers.
            radius: A number, or one for each point, rounded up to float32. Farther surfaces are out of reach.
            signed: Whether distances are negative inside.
            interior: What is inside a surface that is not closed. "enclosed": what it surrounds on most
                sides, as a scan with holes does. "below_z" and the like: what lies under it when that axis
                points up. "auto": what lies behind it if it is a sheet, such as terrain, or else "enclosed".
            mask: From 0 to 255, or one for each point.
            outputs: May name "normal".
            out: The result of an earlier call of this shape, to overwrite.
            check: Whether a point that is not finite raises `InputError`. Otherwise, and always on a GPU,
                its distance is NaN.
        """
        inputs = _point_inputs(points, None, radius, mask)
        wanted = _wanted(outputs, _NEAREST_OUTPUTS) if outputs else 0
        rule = choose("interior", interior, _INTERIORS)
        return query(_NEAREST, self._root, inputs, Nearest, out, check, rule, wanted, 0, signed)

    def contains(
        self,
        points: Array,
        *,
        interior: Interior = "auto",
        mask: Array = 255,
        out: Array | None = None,
        check: bool = True,
    ) -> Array:
        """Whether each point is inside any instance. See `nearest` for the arguments.

        A point on a surface may get either answer, and a bad point that is not checked gets False.
        """
        inputs = _point_inputs(points, None, None, mask)
        return query(
            _CONTAINS, self._root, inputs, None, out, check, choose("interior", interior, _INTERIORS)
        )

    def signed_distance(
        self,
        points: Array,
        *,
        radius: Array | None = None,
        interior: Interior = "auto",
        mask: Array = 255,
        out: Array | None = None,
        check: bool = True,
    ) -> Array:
        """The distance to the nearest triangle, negative inside. See `nearest` for the arguments.

        Past the radius it is infinite, and keeps its sign.
        """
        inputs = _point_inputs(points, None, radius, mask)
        return query(
            _SIGNED_DISTANCE, self._root, inputs, None, out, check, choose("interior", interior, _INTERIORS)
        )

    def overlap_boxes(
        self,
        lower: Array,
        upper: Array,
        *,
        max_found: int = 64,
        mask: Array = 255,
        out: Overlaps | None = None,
        check: bool = True,
    ) -> Overlaps:
        """The primitives that touch each box, given its (..., 3) corners. On the CPU only."""
        inputs = _point_inputs(lower, upper, None, mask)
        return query(_BOXES, self._root, inputs, Overlaps, out, check, 0, 0, max_found)

    def overlap_spheres(
        self,
        centres: Array,
        radius: Array,
        *,
        max_found: int = 64,
        mask: Array = 255,
        out: Overlaps | None = None,
        check: bool = True,
    ) -> Overlaps:
        """The primitives that touch each ball, given (..., 3) centres and radii. On the CPU only."""
        inputs = _point_inputs(centres, radius, None, mask)
        return query(_SPHERES, self._root, inputs, Overlaps, out, check, 0, 0, max_found)
