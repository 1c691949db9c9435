"""Puts a whole arena together, and runs it on a thread of its own."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import grpc

from rc_arena.api.auth import AuthInterceptor
from rc_arena.api.demonstrations import DemonstrationService
from rc_arena.api.health import Health
from rc_arena.api.organiser_service import OrganiserService
from rc_arena.api.policy_service import PolicyService
from rc_arena.api.recordings import RecordingService
from rc_arena.api.site_service import SiteService
from rc_arena.background import BackgroundTasks
from rc_arena.campaigns.active import ActiveCampaigns
from rc_arena.ledger.recordings import stored_bytes
from rc_arena.ledger.writer import LedgerWriter
from rc_arena.members.pool import PairRequest, PolicyPool
from rc_arena.members.tls import Identity
from rc_arena.rating.fit import Fit
from rc_arena.rating.refitter import Refitter
from rc_arena.relay.slots import SlotRegistry
from rc_arena.settings import ArenaSettings
from rc_arena.trials.active_question import ActiveQuestion
from rc_arena.trials.assignments import Assignments
from rc_arena.trials.draws import TrialDrawer
from rc_arena.trials.shifts import Shifts
from rc_core.client.address import Address
from rc_core.errors import UserError
from rc_core.proto.v1.demonstrations_pb2_grpc import add_DemonstrationsServicer_to_server
from rc_core.proto.v1.organisers_pb2_grpc import add_OrganisersServicer_to_server
from rc_core.proto.v1.policy_pb2_grpc import add_PoliciesServicer_to_server
from rc_core.proto.v1.recordings_pb2_grpc import add_RecordingsServicer_to_server
from rc_core.proto.v1.site_pb2_grpc import add_SitesServicer_to_server
from rc_core.wire import SERVER_OPTIONS

# Time for the last messages to reach the sites.
_STOP_GRACE = 0.1


@dataclass(frozen=True)
class Status:
    """Says how an arena is doing. It names no policy, since an operator may see it."""

    policies: int
    sites: int
    open_pairs: int
    rollouts: int
    fit_failure: str
    task_failures: tuple[str, ...]


class Arena:
    """Listens once constructed, or raises a UserError. Callbacks come on the arena's thread."""

    def __init__(
        self,
        settings: ArenaSettings,
        on_fit: Callable[[Fit], None] = lambda _: None,
        on_demand: Callable[[list[PairRequest]], None] = lambda _: None,
    ) -> None:
        self._settings, self._on_fit, self._on_demand = settings, on_fit, on_demand
        self._listening: Future[str] = Future()
        self._stop: Future[None] = Future()
        self._thread = threading.Thread(target=self._run, name='arena', daemon=True)
        self._thread.start()
        self.address = self._listening.result()

    def status(self) -> Status:
        """Raises if the arena's thread has died, or does not answer."""
        return asyncio.run_coroutine_threadsafe(self._status(), self._loop).result(timeout=30)

    def close(self) -> None:
        if not self._stop.done():
            self._stop.set_result(None)
        self._thread.join()

    async def _status(self) -> Status:
        return Status(
            policies=len(self._slots.online()),
            sites=len(self._assignments.present),
            open_pairs=len(self._assignments.open),
            rollouts=len(self._assignments.relay.running),
            fit_failure=self._refitter.failure,
            task_failures=self._tasks.failures,
        )

    def _run(self) -> None:
        try:
            with closing(LedgerWriter(self._settings.ledger)) as writer:
                asyncio.run(self._serve(writer))
        except Exception as error:
            if self._listening.done():
                raise
            self._listening.set_exception(error)

    async def _serve(self, writer: LedgerWriter) -> None:
        settings = self._settings
        self._loop = asyncio.get_running_loop()
        self._slots = slots = SlotRegistry()
        policies = PolicyPool(slots)
        self._refitter = refitter = Refitter(settings, writer, self._on_fit)
        auth = AuthInterceptor(writer)
        campaigns = ActiveCampaigns(writer, policies)
        question = ActiveQuestion(settings, writer, policies)
        shifts = Shifts(writer, policies, campaigns.refresh)
        drawer = TrialDrawer(settings, writer, policies, refitter, campaigns, question)
        self._assignments = assignments = Assignments(
            settings, writer, policies, campaigns, question, shifts, drawer, refitter.wake
        )
        followed = {
            'the tokens': auth.refresh,
            'the shifts': shifts.refresh,
            'the question': question.refresh,
            'the campaigns': campaigns.refresh,
            'admissions and pauses': assignments.refresh_eligibility,
        }
        for refresh in (*followed.values(), assignments.restore):
            await refresh()
        recordings = RecordingService(settings, writer, await writer.run(stored_bytes))

        server = grpc.aio.server(interceptors=[auth], options=SERVER_OPTIONS)
        add_SitesServicer_to_server(SiteService(assignments, shifts, slots, writer), server)
        add_DemonstrationsServicer_to_server(DemonstrationService(writer, settings.ledger), server)
        add_RecordingsServicer_to_server(recordings, server)
        add_PoliciesServicer_to_server(
            PolicyService(settings, assignments, policies, writer), server
        )
        add_OrganisersServicer_to_server(OrganiserService(settings.ledger), server)
        health = Health(writer, settings.ledger)
        server.add_generic_rpc_handlers([health.handlers()])
        port = self._bind(server, auth.shared)
        await server.start()
        self._tasks = tasks = BackgroundTasks()
        tasks.start('fitting the boards', refitter.run)
        tasks.start('fitting failed boards again', refitter.retry_failed)
        tasks.start('expiring trials', assignments.expire_stale)
        tasks.start('ending idle shifts', shifts.run)
        tasks.start("weighing the question's trials", question.run)
        tasks.start('reading the clock', assignments.read_clock)
        tasks.start('publishing the pair requests', self._tell_demand)
        for subject, refresh in followed.items():
            tasks.start(f'following {subject}', partial(writer.follow, refresh))
        self._listening.set_result(str(Address(Address.parse(settings.listen).host, port)))
        try:
            await asyncio.wrap_future(self._stop)
        finally:
            health.stop()
            assignments.relay.close()
            await tasks.stop()
            await server.stop(_STOP_GRACE)
            await writer.run(lambda _: None)  # the last records are written

    def _bind(self, server: grpc.aio.Server, shared: bool) -> int:
        settings = self._settings
        if (settings.certificate or settings.address) and not shared:
            raise UserError(
                f'{settings.ledger} has no tokens, so this arena would be open to anyone: correct '
                '`ledger`, put a backup back with `colosseum arena recover`, or invite somebody'
            )
        try:
            if not settings.certificate:
                return server.add_insecure_port(settings.listen)
            self._identity = Identity(Path(settings.certificate), Path(settings.key))
            return server.add_secure_port(settings.listen, self._identity.credentials)
        except RuntimeError:
            raise UserError(
                f'cannot listen on {settings.listen}: the port is in use, perhaps by another '
                'arena, or is not open to this user; stop that program, or change `listen`'
            ) from None

    async def _tell_demand(self) -> None:
        told = None
        while True:
            demand = self._assignments.requests()
            if demand != told:
                self._on_demand(demand)
                told = demand
            await self._slots.changes.supply.wait()
