"""How the guard's shapes enclose the makers' meshes and the simulator's geoms, in random poses."""

import json
from dataclasses import asdict, astuple, dataclass
from pathlib import Path

import click
import numpy as np
from tabulate import tabulate

from bench.makers import SOURCES, Maker, load_makers, simulator, yam_with
from bench.solids import Solid, corners, directions, from_world, share_out, to_world, triangles
from rc_core.embodiment import Embodiment, Vector, load_embodiment
from rc_guard.engine import mujoco
from rc_guard.shape import JointMap, load_spec

# The bodies that end in a fingertip, and the way that each points in its own frame.
FINGERS = {
    'so101': dict.fromkeys(('hand', 'jaw'), (1, 0, 0)),
    'droid': dict.fromkeys(('finger', 'other_finger'), (0, 0, -1)),
    'yam': {
        f'{side}_{finger}': (1, 0, 0)
        for side in ('left', 'right')
        for finger in ('finger', 'other_finger')
    },
    'g1': {
        f'{side}_{finger}': way
        for side, sign in (('left', 1), ('right', -1))
        for finger, way in (
            ('index_1', (1, 0, 0)),
            ('middle_1', (1, 0, 0)),
            ('thumb_2', (0, -sign, 0)),
        )
    },
}
OTHER_GRIPPERS = ('linear_3507', 'crank_4310', 'flexible_4310')
_DIRECTIONS = directions(2000)
_FINGERTIP = 0.01  # m, at a finger's end


@dataclass(frozen=True)
class Fit:
    """Lengths are in millimetres. Excess is how much sooner a link's solids meet a plane."""

    robot: str
    model: str
    least_margin: float
    median_excess: float
    largest_excess: float
    loosest_link: str
    median_at_fingertips: float
    largest_at_fingertips: float


class Comparison:
    """Our shape beside another model of the robot, each posed by its own kinematics."""

    def __init__(self, robot: Embodiment, maker: Maker) -> None:
        self._robot, self._maker = robot, maker
        self._model = model = load_spec(robot).compile()
        self._joints = JointMap(model, robot)
        self._ours, self._theirs = mujoco.MjData(model), mujoco.MjData(maker.model)
        self.place(robot.vector('home'))
        self._solids: dict[str, list[Solid]] = {}
        for geom, body in enumerate(model.geom_bodyid):
            self._solids.setdefault(model.body(body).name, []).append(Solid(model, geom))
        # For each link: a solid, one of the maker's geoms, and its points that the solid must hold.
        self.links: dict[str, list[tuple[Solid, int, Vector]]] = {}
        for geom in range(maker.model.ngeom):
            link = model.body(maker.our_body(geom, model)).name
            surface = to_world(self._theirs, geom, triangles(maker.model, geom))
            shares = share_out(surface, self._solids[link], self._ours)
            self.links.setdefault(link, []).extend(
                (solid, geom, from_world(self._theirs, geom, share))
                for solid, share in zip(self._solids[link], shares, strict=True)
                if len(share)
            )

    def place(self, pose: Vector) -> None:
        self._ours.qpos[:] = self._joints(pose)
        mujoco.mj_kinematics(self._model, self._ours)
        self._maker.place(self._theirs, self._robot, pose)

    def margin(self) -> float:
        return min(
            solid.depths(self._ours, to_world(self._theirs, geom, points)).min()
            for held in self.links.values()
            for solid, geom, points in held
        )

    def excess(self, link: str, direction: Vector) -> float:
        """How much further a link's solids reach than its meshes, along a way in its frame."""
        way = self._ours.body(link).xmat.reshape(3, 3) @ direction
        ours = [to_world(self._ours, solid.geom, solid.corners) for solid in self._solids[link]]
        return (np.vstack(ours) @ way).max() - (self._meshes(link) @ way).max()

    def tip_first(self, finger: str, pointing: Vector) -> Vector:
        """The directions, in a finger's frame, in which its tip is what meets a plane."""
        points = corners(self._meshes(finger)) @ self._ours.body(finger).xmat.reshape(3, 3)
        along = points @ pointing
        leading = (points @ _DIRECTIONS.T).argmax(axis=0)
        return _DIRECTIONS[along[leading] > along.max() - _FINGERTIP]

    def _meshes(self, link: str) -> Vector:
        held = self.links[link]
        return np.vstack([to_world(self._theirs, geom, points) for _, geom, points in held])


def measure(robot: Embodiment, maker: Maker, poses: int) -> Fit:
    rng, comparison = np.random.default_rng(0), Comparison(robot, maker)
    lower, upper = robot.vector('lower'), robot.vector('upper')
    links = list(comparison.links)
    ahead = {
        finger: comparison.tip_first(finger, np.array(way))
        for finger, way in FINGERS[robot.name].items()
        if finger in links
    }
    margins, excesses, at_tips = [], [], []
    for pose in [lower, upper, *rng.uniform(lower, upper, (poses, len(lower)))]:
        comparison.place(pose)
        margins.append(comparison.margin())
        excesses.append([comparison.excess(link, rng.choice(_DIRECTIONS)) for link in links])
        at_tips += [comparison.excess(finger, rng.choice(ways)) for finger, ways in ahead.items()]
    return Fit(
        robot=robot.name,
        model=maker.name,
        least_margin=1000 * min(margins),
        median_excess=1000 * np.median(excesses),
        largest_excess=1000 * np.max(excesses),
        loosest_link=links[np.max(excesses, axis=0).argmax()],
        median_at_fingertips=1000 * np.median(at_tips),
        largest_at_fingertips=1000 * max(at_tips),
    )


def _table(fits: list[Fit]) -> str:
    headers = [name.replace('_', ' ') for name in asdict(fits[0])]
    return tabulate(map(astuple, fits), headers, floatfmt='.2f')


@click.command(
    epilog='\b\nFOLDER holds:\n' + '\n'.join(f'  {name}/: {what}' for name, what in SOURCES.items())
)
@click.argument('folder', required=False, type=click.Path(exists=True, path_type=Path))
@click.option('--poses', type=click.IntRange(min=1), default=1000, show_default=True)
@click.option('--json', 'as_json', is_flag=True)
def main(folder: Path | None, poses: int, as_json: bool) -> None:
    """Measure the shapes, in millimetres, and fail if a mesh or a geom sticks out of one.

    Without FOLDER they are measured against the simulator, and the YAM of the installed i2rt.
    """
    for name, source in SOURCES.items():
        if folder and not (folder / name).is_dir():
            raise click.ClickException(f'{folder / name} is missing: it is {source}')
    robots = {name: load_embodiment(name) for name in FINGERS}
    fits = [
        measure(robot, maker, poses)
        for robot in robots.values()
        for maker in (*load_makers(folder, robot), simulator(robot))
    ]
    others = [measure(robots['yam'], yam_with(gripper), poses) for gripper in OTHER_GRIPPERS]
    if as_json:
        click.echo(json.dumps([asdict(fit) for fit in fits + others]))
    else:
        click.echo(f'{_table(fits)}\n\nGrippers that the shape is not for:\n\n{_table(others)}')
    if outside := [f'{fit.robot} ({fit.model})' for fit in fits if fit.least_margin < 0]:
        raise click.ClickException(f'not enclosed: {", ".join(outside)}')


if __name__ == '__main__':
    main()
