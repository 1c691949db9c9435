"""Checks everything that can be known of a site without moving it, for `colosseum site check`."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np
import psutil

from rc_cli.commands.site.verdicts import judge_cameras, judge_priority, judge_robot
from rc_cli.commands.site.workspace_check import check_workspace, drawing_path
from rc_cli.deploy import camera_confirmation, wrist_confirmation
from rc_cli.deploy.config import SiteConfig
from rc_cli.deploy.processes import DRIVERS, camera_parameters, driver_parameters, site_process
from rc_core.client.connection_check import check_connection
from rc_core.errors import UserError
from rc_core.start_pose import as_config, pose_from_reading
from rc_core.verdicts import FAIL, OK, WARN, Verdict
from rc_embodiment_drivers.findings import Findings
from rc_recorder import disk, face_model

PROBE_TIMEOUT = 60.0


def check_site(
    config: SiteConfig,
    confirms_cameras: Callable[[list[Path]], bool],
    confirms_wrist: Callable[[str], bool],
) -> Iterator[Verdict]:
    """Check a site, asking the user whether pictures fit their labels, and about the wrist."""
    pictures = config.folder / 'cameras'
    try:
        pictures.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=pictures).close()
    except OSError as error:
        mend = 'Set `data` to a folder that you can write, then check the rest.'
        yield Verdict(FAIL, 'disk', f'cannot write to {config.folder}: {error.strerror}', mend)
        return
    yield _check_disk(config.folder)
    if config.camera_sources:
        yield _check_face_model()
    yield from check_connection(config.arena, 'site', config.name)

    running = is_running(config)
    if running:
        text = 'it is running, so this listens to it, and opens neither the robot nor the cameras'
        yield Verdict(WARN, 'site', text, 'To check a changed config, stop the site first.')
    # Before the pictures are taken, so that what is confirmed is what they show.
    bindings = camera_confirmation.bindings(config)
    found = _probe(config, bindings, pictures, running)
    robot = config.robot()
    yield judge_priority(found)
    yield from judge_robot(found, robot, robot.tightened(config.limits))
    pose = None if found.problem or found.positions is None else np.array(found.positions)
    yield from check_workspace(config, robot, pose)
    if pose is not None:
        line = as_config(pose_from_reading(robot.tightened(config.limits), pose))
        yield Verdict(OK, 'present pose', f'to start from it, put this in the config: {line}')
    if wrist_confirmation.needs_confirming(config):
        # A running site may have been started with an earlier calibration.
        fresh = None if running else pose
        drawing = drawing_path(config)
        wrist = wrist_confirmation.check_wrist(config, robot, fresh, drawing, confirms_wrist)
        # A calibration that the backend has refused is reported once.
        if wrist.text != found.problem:
            yield wrist
    # The simulator renders only as often as it needs to.
    yield from judge_cameras(found, robot.control_rate if config.camera_sources else 0)

    taken = {name: pictures / f'{name}.jpg' for name, seen in found.cameras.items() if seen.size}
    if taken:
        yield Verdict(OK, 'pictures', ', '.join(map(str, taken.values())))
    if names := camera_confirmation.unconfirmed(config, bindings):
        if running or not taken.keys() >= bindings.keys():
            mend = 'Check again, with the site stopped and every camera working.'
        elif confirms_cameras([taken[name] for name in bindings]):
            camera_confirmation.confirm(config, bindings)
            names = []
        else:
            mend = (
                'If a picture has the wrong label, swap the devices under `cameras`. '
                'If all are right, check again and answer yes, or add --confirm-cameras.'
            )
    if names:
        yield Verdict(FAIL, 'labels', f'not confirmed: {", ".join(names)}', mend)
    elif bindings:
        yield Verdict(OK, 'labels', 'every USB camera is confirmed')


def _check_disk(folder: Path) -> Verdict:
    free = disk.free_bytes(folder)
    text = f'{free / 1e9:.1f} GB free in {folder}'
    if free < disk.RESERVE:
        mend = f'No trial begins under {disk.RESERVE / 1e9:g} GB: make room, or set `data`.'
        return Verdict(FAIL, 'disk', text, mend)
    return Verdict(OK, 'disk', text)


def _check_face_model() -> Verdict:
    try:
        face_model.model_file()
    except UserError as error:
        return Verdict(WARN, 'blurring', str(error), 'Until then, videos stay at the site.')
    return Verdict(OK, 'blurring', 'the face detector is here')


def is_running(config: SiteConfig) -> bool:
    """From the processes, since the ROS graph would hide a site in another domain."""
    drivers = (f'{DRIVERS}.driver', f'{DRIVERS}/driver')
    commands = (process.info['cmdline'] or [] for process in psutil.process_iter(['cmdline']))
    return any(
        f'__ns:={config.ros_namespace}' in words and any(word.endswith(drivers) for word in words)
        for words in commands
    )


def _probe(
    config: SiteConfig, bindings: Mapping[str, str | None], pictures: Path, running: bool
) -> Findings:
    report = pictures / 'findings.json'
    for old in [report, *(pictures / f'{name}.jpg' for name in config.robot().cameras)]:
        old.unlink(missing_ok=True)
    values = driver_parameters(config) | camera_parameters(config, bindings)
    probe = site_process(config, DRIVERS, 'probe', **values, output=str(pictures), running=running)
    try:
        ended = subprocess.run(
            probe.command(),
            env={**os.environ, **probe.environment},
            capture_output=True,
            text=True,
            errors='replace',
            timeout=PROBE_TIMEOUT,
        )
    except subprocess.TimeoutExpired:
        raise UserError(f'the robot or a camera hung for {PROBE_TIMEOUT:g} s') from None
    if ended.returncode:
        raise UserError(f'the robot and its cameras could not be checked:\n{ended.stderr.strip()}')
    return Findings.model_validate_json(report.read_bytes())
