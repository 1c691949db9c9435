"""The one call that a policy team makes."""

import logging
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from rc_core.embodiment import load_embodiment
from rc_core.errors import UserError
from rc_core.models import unknown
from rc_core.proto.v1.policy_pb2 import Offer
from rc_core.wire import DEFAULT_ARENA
from rc_policy_sdk.policy import Entry, Policy
from rc_policy_sdk.slot import Slot

_log = logging.getLogger('rc_policy_sdk')


def serve(
    policy: Policy,
    *,
    name: str,
    embodiment: str,
    arena: str = DEFAULT_ARENA,
    cameras: Sequence[str] = (),
    agent: bool = False,
    scripted: bool = False,
    show_errors: bool = False,
) -> None:
    """Offer `policy` to the arena until Ctrl-C or SIGTERM, connecting again whenever needed.

    `policy(observation)` runs on this thread. Its `reset()`, if it has one, is called before each
    warm-up and again before the trial. It is drawn only for sites that have all of `cameras`.

    An exception fails that episode alone. It is logged once the pair is closed, or at once with
    `show_errors`, which unblinds an operator who can see the log.

    Raises a UserError if the arena refuses the offer.
    """
    if isinstance(policy, type):
        raise UserError(f'{policy.__name__} is a class: serve an instance of it')
    if not callable(policy):
        raise UserError(f'a policy must be callable, and a {type(policy).__name__} is not')
    if isinstance(cameras, str):
        raise UserError(f'cameras must be a list of names, such as [{cameras!r}]')
    _warn_of_unknown_names(embodiment, cameras)
    offer = Offer(name=name, embodiment=embodiment, cameras=cameras, agent=agent, scripted=scripted)
    with _until_signal(), closing(Slot(policy, offer, arena, show_errors)) as slot:
        slot.run()


def serve_entries(
    entries: Sequence[Entry],
    *,
    arena: str = DEFAULT_ARENA,
    capacity: int = 1,
    show_errors: bool = False,
) -> None:
    """Offer the entries to the arena. Each is loaded once first, so that a mistake shows now."""
    if len(entries) != 1 or capacity != 1:
        raise UserError('the arena takes one entry and one slot from a bridge')
    (entry,) = entries
    serve(
        entry.load(),
        name=entry.name,
        embodiment=entry.embodiment,
        arena=arena,
        cameras=entry.cameras,
        agent=entry.agent,
        scripted=entry.scripted,
        show_errors=show_errors,
    )


def _warn_of_unknown_names(embodiment: str, cameras: Sequence[str]) -> None:
    """A site may bring its own embodiment, so these are no errors; but a typo is never drawn."""
    try:
        known = load_embodiment(embodiment).cameras
        problems = [unknown('camera', camera, known) for camera in cameras if camera not in known]
    except UserError as error:
        problems = [str(error)]
    for problem in problems:
        _log.warning('Only a site with its own embodiment file can run this policy: %s', problem)


@contextmanager
def _until_signal() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = {
        number: signal.signal(number, signal.default_int_handler)
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    except KeyboardInterrupt:
        pass
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
