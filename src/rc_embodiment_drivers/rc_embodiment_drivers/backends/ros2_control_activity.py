"""Keeps what controller managers report of their controllers and hardware on /diagnostics."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from posixpath import basename, dirname, join

_CONTROLLERS = ': Controllers Activity'
_HARDWARE = ': Hardware Components Activity'
_STATE = '.state'
# A lapse must end a motion even if it is already over. This also spans the gap between two reports
# at upstream's default rate, in which another manager may report a controller of the same name.
REMEMBERED_FOR = 1.5


@dataclass(frozen=True)
class Activity:
    """Says what a manager last reported of one controller."""

    manager: str  # its full name
    age: float  # of its last report, in seconds
    lapse: str  # why the controller is out of action, or just was, with the cure


@dataclass
class _Record:
    """Holds one controller's newest state, and when it was last out of action."""

    manager: str
    heard_at: float
    state: str = 'active'
    idle_hardware: str = ''
    lapsed_at: float = -math.inf


class ActivityReports:
    """Collects the managers' reports, by controller.

    Without `diagnostic_updater.use_fqn` a report has no namespace, and counts for every one.
    """

    def __init__(self, now: Callable[[], float]) -> None:
        self._now = now
        self._records: dict[str, _Record] = {}

    def hear(self, statuses: Mapping[str, Mapping[str, str]], came_at: float) -> None:
        """Take in one message: the values of each status, by the status's name."""
        for title, values in statuses.items():
            if not title.endswith(_CONTROLLERS):
                continue
            manager = title.removesuffix(_CONTROLLERS)
            idle_hardware = _idle_hardware(statuses.get(manager + _HARDWARE))
            for name, state in _states(values).items():
                full_name = join(dirname(manager), name)
                record = self._records.setdefault(full_name, _Record(manager, came_at))
                record.manager, record.heard_at = manager, came_at
                if state != 'active' or idle_hardware:
                    record.state, record.idle_hardware = state, idle_hardware
                    record.lapsed_at = came_at

    def of(self, controller: str) -> Activity | None:
        """What was last reported of the controller with this full name, if anything."""
        names = [name for name in (controller, basename(controller)) if name in self._records]
        if not names:
            return None
        record = self._records[names[0]]
        if self._now() - record.heard_at > REMEMBERED_FOR:
            # Its manager may have been restarted without use_fqn.
            record = self._records[names[-1]]
        manager = join(dirname(controller), record.manager)
        lapse = ''
        if self._now() - record.lapsed_at < REMEMBERED_FOR:
            lapse = _describe_lapse(controller, manager, record)
        return Activity(manager, self._now() - record.heard_at, lapse)


def _states(values: Mapping[str, str]) -> dict[str, str]:
    return {key.removesuffix(_STATE): word for key, word in values.items() if key.endswith(_STATE)}


def _idle_hardware(values: Mapping[str, str] | None) -> str:
    if values is None:
        return ''
    states = _states(values)
    if not states:
        # A manager lists its components only while one of them is active.
        return 'the hardware'
    idle = [name for name, state in states.items() if state != 'active']
    return f'the hardware {idle[0]}' if idle else ''


def _describe_lapse(controller: str, manager: str, record: _Record) -> str:
    if record.idle_hardware:
        return (
            f'{record.idle_hardware} of {manager} is not active: activate it with '
            f'`ros2 control set_hardware_component_state -c {manager} NAME active`'
        )
    return (
        f'the controller {controller} is {record.state}: activate it with '
        f'`ros2 control switch_controllers -c {manager} --activate {basename(controller)}`'
    )
