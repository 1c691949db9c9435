"""Serves policies to an arena, through the one call that a policy team makes."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from rc_core.client.connection import close_or_abandon, invitation_of
from rc_core.datasets.manifests import checked_hash
from rc_core.embodiment import load_embodiment
from rc_core.errors import UserError
from rc_core.proto.v1.policy_pb2 import Offer
from rc_core.wire import DEFAULT_ARENA
from rc_policy_sdk.loader import PolicyLoader, time_loading
from rc_policy_sdk.messages import write_entry
from rc_policy_sdk.output_hold import hold_nothing, hold_output
from rc_policy_sdk.policy import Entry, Policy
from rc_policy_sdk.slot import Slot

MAX_CAPACITY = 64
# For a slot's thread to close its policy. One that is in the middle of a call is left behind.
CLOSING_SECONDS = 2.0

_log = logging.getLogger('rc_policy_sdk')


def serve(
    policy: Policy,
    *,
    name: str,
    embodiment: str,
    arena: str = DEFAULT_ARENA,
    show_errors: bool = False,
    **entry: Any,
) -> None:
    """Offer one loaded policy, as `serve_entries` does. Further keywords are those of `Entry`."""
    only = Entry(name, lambda: policy, embodiment=embodiment, **entry)
    serve_entries([only], arena=arena, show_errors=show_errors)


def serve_entries(
    entries: Sequence[Entry],
    *,
    arena: str = DEFAULT_ARENA,
    capacity: int = 1,
    show_errors: bool = False,
) -> None:
    """Offer the entries to the arena until Ctrl-C or SIGTERM, connecting again whenever needed.

    Each of `capacity` slots runs one episode at a time, and holds at most one loaded policy. The
    first runs on this thread. Every entry is loaded before any is offered, so a mistake shows now.

    An exception fails that episode alone. It, and all that the process prints, is shown once the
    trial may be named; or at once with `show_errors`, which unblinds an operator who can see it.

    Raises a UserError if the arena refuses the offer.
    """
    _check(entries, capacity)
    invitation_of(arena, 'policy')
    with _until_signal(), ExitStack() as stack:
        loaders = [PolicyLoader(entries) for _ in range(capacity)]
        shared = loaders[0].shared
        if shared:
            offer = Offer(entries=[write_entry(entry, time_loading(entry)) for entry in entries])
        else:
            offer = Offer(entries=[write_entry(entries[0], 0.0)])
            for loader in loaders:
                loader.load(entries[0])
        # A program that serves one policy from a thread has its own uses for its terminal.
        hidden = not show_errors and (shared or _on_main_thread())
        hold = stack.enter_context(hold_output()) if hidden else hold_nothing
        slots = [Slot(loader, offer, arena, show_errors, hold) for loader in loaders]
        for slot in slots[1:]:
            thread = threading.Thread(target=_run_replica, args=(slot,), daemon=True)
            thread.start()
            stack.callback(thread.join, CLOSING_SECONDS)
        for slot in slots:
            stack.callback(close_or_abandon, slot.close)
        slots[0].run()


def _run_replica(slot: Slot) -> None:
    with suppress(UserError):  # the first slot gets the same refusal, and raises it
        slot.run()


def _check(entries: Sequence[Entry], capacity: int) -> None:
    if not entries:
        raise UserError('there is no policy to serve')
    if not 1 <= capacity <= MAX_CAPACITY:
        raise UserError(f'capacity must be from 1 to {MAX_CAPACITY}, not {capacity}')
    for entry in entries:
        if isinstance(entry.cameras, str):
            raise UserError(f'cameras must be a list of names, such as [{entry.cameras!r}]')
        if entry.tuned_on:
            checked_hash(entry.tuned_on)
        _warn_of_unknown_names(entry.embodiment, entry.cameras)


def _on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _warn_of_unknown_names(embodiment: str, cameras: Sequence[str]) -> None:
    """A site may bring its own robot and cameras, so these are no errors; but a typo never runs."""
    try:
        usual = load_embodiment(embodiment).cameras
    except UserError as error:
        _log.warning('Only a site with its own embodiment file can run this policy: %s', error)
        return
    words = 'Only a site with a camera called %r can run this policy. The usual ones are %s'
    for camera in cameras:
        if camera not in usual:
            _log.warning(words, camera, ', '.join(usual))


@contextmanager
def _until_signal() -> Iterator[None]:
    if not _on_main_thread():
        yield
        return
    previous = {
        number: signal.signal(number, signal.default_int_handler)
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    report = sys.unraisablehook

    def interrupt_again(ignored: 'sys.UnraisableHookArgs') -> None:
        """Python ignores an interrupt that lands in a finalizer, as while a model is collected."""
        if ignored.exc_type is KeyboardInterrupt:
            threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
        else:
            report(ignored)

    sys.unraisablehook = interrupt_again
    try:
        yield
    except KeyboardInterrupt:
        pass
    finally:
        sys.unraisablehook = report
        for number, handler in previous.items():
            signal.signal(number, handler)
