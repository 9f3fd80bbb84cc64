"""Hours of direct sun on a winter's day, over a town square at map coordinates.

Every point is tested against every position of the sun. The rays are never stored: each call broadcasts a
slice of the points against all directions, and only its one byte for each ray exists at a time.
"""

import numpy as np
import raykiln
from numpy.typing import NDArray

Reals = NDArray[np.float64]

CORNER = np.array([691_000.0, 5_334_000.0, 520.0])  # UTM metres, where float32 resolves only half a metre
LATITUDE = np.radians(48.1)
MINUTES_PER_STEP = 5
RAYS_PER_CALL = 1 << 22
SLOPE = 0.05  # the ground rises to the north


def town() -> raykiln.Scene:
    """Sloping ground 100 m square, with a wall 20 m long and 10 m high across its middle."""
    ground = [[x, y, SLOPE * y] for y in (0, 100) for x in (0, 100)]
    wall = [[x, 50, z] for z in (0, 12.5) for x in (40, 60)]
    quad = [[0, 1, 3], [0, 3, 2]]
    return raykiln.Scene.from_meshes([(CORNER + ground, quad), (CORNER + wall, quad)])


def sun_directions(day_of_year: int) -> Reals:
    """East, north and up, for each step of the day at which the sun is above the horizon."""
    declination = np.radians(-23.44) * np.cos(2 * np.pi * (day_of_year + 10) / 365)
    hour_angle = np.radians(np.arange(MINUTES_PER_STEP / 2, 1440, MINUTES_PER_STEP) / 4 - 180)
    east = -np.cos(declination) * np.sin(hour_angle)
    towards_noon = np.cos(declination) * np.cos(hour_angle)
    north = np.cos(LATITUDE) * np.sin(declination) - np.sin(LATITUDE) * towards_noon
    up = np.sin(LATITUDE) * np.sin(declination) + np.cos(LATITUDE) * towards_noon
    return np.asarray(np.stack([east, north, up], axis=-1)[up > 0])


def just_above(scene: raykiln.Scene, places: Reals) -> Reals:
    """For (n, 2) places, points on the topmost surface, lifted just enough that it cannot shade itself."""
    sky = np.column_stack([places, np.full(len(places), scene.bounds[1, 2] + 1)])
    hits = scene.trace(sky, [0, 0, -1], outputs=["position", "normal", "offset"])
    lift = np.copysign(hits.offset, hits.normal[:, 2])
    return np.asarray(hits.position + lift[:, None] * hits.normal)


def sun_hours(scene: raykiln.Scene, points: Reals, directions: Reals) -> Reals:
    hours = np.empty(len(points))
    step = RAYS_PER_CALL // len(directions)
    for first in range(0, len(points), step):
        shaded = scene.occluded(points[first : first + step, None], directions)
        hours[first : first + step] = (len(directions) - shaded.sum(axis=1)) * MINUTES_PER_STEP / 60
    return hours


def main() -> None:
    scene, directions = town(), sun_directions(day_of_year=355)
    grid = np.stack(np.meshgrid(*[np.arange(0.25, 100, 0.5)] * 2), axis=-1).reshape(-1, 2)
    hours = sun_hours(scene, just_above(scene, CORNER[:2] + grid), directions)
    print(f"{len(grid)} points, {len(directions)} positions of the sun")
    print(
        f"south of the wall: {hours[grid[:, 1] < 50].min():.2f} to {hours[grid[:, 1] < 50].max():.2f} hours"
    )
    print(
        f"north of the wall: {hours[grid[:, 1] > 50].min():.2f} to {hours[grid[:, 1] > 50].max():.2f} hours"
    )


if __name__ == "__main__":
    main()
