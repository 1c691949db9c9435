"""Is a camera that has shifted pointed out, and is one that has not left alone?

Between the two pictures of each pair, the objects, the arm, the light and the noise all change.
A simulated camera is turned and moved on its mount. A photograph or a video is warped instead.
"""

import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import click
import cv2
import numpy as np
import simplejpeg
from scipy.spatial.transform import Rotation
from skimage import data
from tabulate import tabulate

from rc_core.embodiment import load_embodiment
from rc_recorder.camera_shift import NOTABLE_PIXELS, STATED_WIDTH, View, shift
from rc_recorder.camera_watch import rides_on_the_robot
from rc_recorder.capture import jpeg
from rc_sim.cameras import Cameras
from rc_sim.world import World

PIXELS = (0, 4, 20, 40, 80)
PHOTOGRAPHS = (data.coffee, data.rocket, data.chelsea, lambda: data.stereo_motorcycle()[0])


def filmed(frame, rng):
    """Change the light's strength, colour and direction, and add noise and JPEG's losses."""
    slope = np.linspace(*rng.uniform(0.8, 1.2, 2), frame.shape[1])[:, None]
    light = rng.uniform(0.6, 1.3) * rng.uniform(0.9, 1.1, 3) * slope
    lit = 255 * (frame / 255) ** rng.uniform(0.8, 1.25) * light + rng.normal(0, 4, frame.shape)
    return simplejpeg.decode_jpeg(jpeg(lit.clip(0, 255).astype(np.uint8)))


def simulated(robot, pairs, rng):
    embodiment = load_embodiment(robot)
    world = World(embodiment)
    model, names = world.model, embodiment.cameras
    mounts = model.cam_pos.copy(), model.cam_quat.copy()
    hinges = model.jnt_qposadr[model.jnt_type == 3]

    def pictures(cameras, pixels):
        world.reset_scene(int(rng.integers(10**6)))
        snapshot = world.snapshot()
        snapshot.qpos[hinges] += rng.normal(0, rng.choice([0.02, 0.3]), len(hinges))
        for index in range(model.ncam):
            width = STATED_WIDTH * 3 / 4 / 2
            angle = pixels / (width / np.tan(np.radians(model.cam_fovy[index]) / 2))
            way = rng.uniform(0, 2 * np.pi)
            turn = Rotation.from_rotvec(angle * np.array([np.cos(way), np.sin(way), 0.3]))
            mount = Rotation.from_quat(np.roll(mounts[1][index], -1))
            model.cam_quat[index] = np.roll((mount * turn).as_quat(), 1)
            model.cam_pos[index] = mounts[0][index] + rng.normal(0, 0.05 * angle, 3)
        return cameras.render(snapshot)

    with closing(Cameras(model, names)) as cameras:
        for _ in range(pairs):
            before = pictures(cameras, 0)
            for pixels in PIXELS:
                now = pictures(cameras, pixels)
                for name in names:
                    if not rides_on_the_robot(robot, name):
                        yield 'Simulated, fixed', pixels, before[name], now[name]
                    elif not pixels:
                        yield (
                            'Simulated, on a wrist',
                            0,
                            before[name],
                            now[name],
                        )


def warped(frame, pixels, rng):
    """Turn the picture a little and slide it. Black stands for what was out of view."""
    way = rng.uniform(0, 2 * np.pi)
    motion = cv2.getRotationMatrix2D((320, 240), pixels * rng.uniform(-0.05, 0.05), 1)
    motion[:, 2] += pixels * np.cos(way), pixels * np.sin(way)
    return cv2.warpAffine(frame, motion, (640, 480))


def photographs(pairs, rng):
    things = [cv2.resize(data.astronaut(), (200, 200)), cv2.resize(data.coffee(), (90, 90))]
    mat = cv2.resize(data.immunohistochemistry(), (480, 360))

    def laid_out(photograph):
        scene = cv2.resize(photograph, (640, 480))
        for thing in things:
            top, left = rng.integers(280), rng.integers(440)
            scene[top : top + len(thing), left : left + len(thing)] = thing
        return scene

    for photograph in (read() for read in PHOTOGRAPHS):
        for _ in range(pairs):
            for pixels in PIXELS:
                before, now = (warped(laid_out(photograph), by, rng) for by in (0, pixels))
                yield 'Photographs, with objects pasted in', pixels, before, now
            before, now = (cv2.resize(photograph, (640, 480)) for _ in range(2))
            for scene in (before, now):
                top, left = rng.integers(30, 90), rng.integers(30, 130)
                scene[top : top + 360, left : left + 480] = mat
            yield 'Photographs, with a moved mat over 56% of them', 0, before, now


def video(path, pairs, rng):
    reader, frames = cv2.VideoCapture(str(path)), []
    while (frame := reader.read()[1]) is not None:
        frames.append(cv2.resize(frame[..., ::-1], (640, 480)))
    for _ in range(pairs):
        for pixels in PIXELS:
            before, now = (warped(frames[rng.integers(len(frames))], by, rng) for by in (0, pixels))
            yield path.name, pixels, before, now


@click.command()
@click.option('--pairs', default=20, help='For each camera and shift.')
@click.option('--seed', default=2027)
@click.argument('videos', nargs=-1, type=click.Path(exists=True, path_type=Path))
def main(pairs, seed, videos):
    """VIDEOS are from cameras that stood still."""
    cv2.setNumThreads(0)
    rng = np.random.default_rng(seed)
    sources = [simulated(robot, pairs, rng) for robot in ('so101', 'droid', 'yam')]
    sources += [photographs(pairs, rng), *(video(path, pairs, rng) for path in videos)]
    alarms, seconds = defaultdict(lambda: defaultdict(list)), []
    for source in sources:
        for name, pixels, before, now in source:
            frames, start = (filmed(before, rng), filmed(now, rng)), time.process_time()
            found = shift(*map(View, frames))
            seconds.append(time.process_time() - start)
            alarms[name][pixels].append((found or 0) >= NOTABLE_PIXELS)
    rows = [
        [name, *(f'{sum(each)} of {len(each)}' for each in by_shift.values())]
        for name, by_shift in alarms.items()
    ]
    click.echo(tabulate(rows, ['Pointed out', *(f'{each} px' for each in PIXELS)], 'github'))
    click.echo(f'\nOne comparison takes {1000 * np.mean(seconds):.0f} ms of one core.')


if __name__ == '__main__':
    main()
