"""Runs a lab file's processes: its arena, its policies, its site, and a panel or a script."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

import click
from filelock import FileLock, Timeout

from rc_arena.ledger.questions import Asked
from rc_arena.ledger.shifts import end_shifts
from rc_arena.ledger.store import writing
from rc_cli.deploy import supervise
from rc_cli.deploy.camera_confirmation import confirmed_bindings
from rc_cli.deploy.config import SiteConfig
from rc_cli.deploy.processes import (
    OnExit,
    Process,
    arena_processes,
    free_address,
    has_display,
    is_running,
    panel_process,
    site_process,
    site_processes,
    then_await_recordings,
)
from rc_cli.deploy.scripted_operator import operator_process
from rc_cli.lab.lab_file import Lab
from rc_cli.lab.policies import LabPolicies, check_policies
from rc_cli.lab.question import open_question, standing
from rc_cli.lab.sites import lab_site
from rc_core.backend import SIM_BACKEND
from rc_core.errors import UserError
from rc_ranking import Kind
from rc_ranking.comparison.wording import describe_question
from rc_sim.task import check_judgeable

# For each policy, since each is loaded once before any is offered.
LOADING_SECONDS = 300.0
# For one recording to be blurred, which yields to all else on a busy computer.
RECORDING_SECONDS = 600.0


class LabRun:
    """Runs a lab once. A script operates it if it is `unattended`, and always in the simulator."""

    def __init__(self, lab: Lab, *, simulated: bool, unattended: bool) -> None:
        self._lab, self._unattended = lab, unattended
        self._site = lab_site(lab, simulated=simulated or unattended)
        self._kind: Kind = 'simulated' if self._site.backend == SIM_BACKEND else 'real'
        confirmed_bindings(self._site)  # before the question is asked, and the models are loaded
        if unattended:
            for task in lab.tasks:
                check_judgeable(task.instruction, task.conditions)
        elif not has_display():
            raise UserError(
                'there is no display for the panel: run this on a desktop, or add --unattended, '
                'and a script will operate the simulator'
            )

    def run(self, *, afresh: bool, conclude: Callable[[Asked, Kind], None]) -> bool:
        """Return whether a signal ended it. It calls `conclude` however the trials end."""
        lab = self._lab
        with self._alone():
            click.echo('Checking the policies.', err=True)
            policies = check_policies(lab, self._site)
            asked, notice = open_question(lab, policies.entries, afresh=afresh)
            words = describe_question(asked.terms.question, asked.terms.on)
            click.echo(f'{notice}\nQuestion {asked.number}: {words}'.strip(), err=True)
            try:
                interrupted = self._run_trials(asked, policies)
            except UserError:
                with suppress(UserError):  # which would hide the cause
                    conclude(asked, self._kind)
                raise
            if not interrupted:
                self._end_shift_if_answered(asked)
            conclude(asked, self._kind)
        return interrupted

    @contextmanager
    def _alone(self) -> Iterator[None]:
        folder = self._lab.folder
        lock = FileLock(folder / 'lab.lock', timeout=0)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise UserError(f'this lab is running already, with its data in {folder}') from None
        except OSError as error:
            raise UserError(f'cannot write to {folder}: {error.strerror}') from None
        try:
            if is_running(self._site):
                raise UserError(f'the site {self._site.name} is running already: stop it first')
            yield
        finally:
            lock.release()

    def _run_trials(self, asked: Asked, policies: LabPolicies) -> bool:
        lab = self._lab
        so_far = standing(lab.settings.ledger, asked, self._kind)
        if self._unattended and (so_far.answered or so_far.scenes >= lab.scenes):
            why = 'It is answered' if so_far.answered else 'Raise `scenes` to go on'
            click.echo(f'No scene is added to its {so_far.scenes}. {why}.', err=True)
            return False
        click.echo(f'{self._plan(so_far.scenes)}\nFirst each policy is loaded once.', err=True)
        settings = lab.settings
        if 'listen' not in settings.model_fields_set:
            settings = settings.model_copy(update={'listen': free_address()})
        site = self._site.model_copy(update={'arena': settings.listen})
        processes = [
            *arena_processes(settings, f'{site.ros_namespace}/arena'),
            *policies.processes(settings.listen),
            *site_processes(site, panel=False),
            *self._operator(site, lab.scenes - so_far.scenes),
        ]
        return supervise.run(processes)

    def _plan(self, scenes: int) -> str:
        robot = f'{self._kind} {self._site.robot().name}'
        earlier = f' It goes on after scene {scenes}.' if scenes else ''
        if self._unattended:
            most = self._lab.scenes
            return f'A script runs the {robot} until it is answered, or to scene {most}.{earlier}'
        return f'The {robot} starts disarmed. Close the panel when you have finished.{earlier}'

    def _operator(self, site: SiteConfig, scenes: int) -> list[Process]:
        if not self._unattended:
            return [
                then_await_recordings(panel_process(site, OnExit.END_ALL), site, RECORDING_SECONDS)
            ]
        wait = LOADING_SECONDS * len(self._lab.policies)
        script = operator_process(
            site, trials=scenes, needs_question=True, exits=True, counts=False, wait=wait
        )
        bar = site_process(site, 'rc_sim', 'question_progress', most=self._lab.scenes)
        return [
            then_await_recordings(script, site, RECORDING_SECONDS),
            replace(bar, prints_status=True),
        ]

    def _end_shift_if_answered(self, asked: Asked) -> None:
        """Only then, because an operator who closes the panel may come back to go on."""
        ledger = self._lab.settings.ledger
        if not self._unattended and standing(ledger, asked, self._kind).answered:
            with writing(ledger) as opened:
                end_shifts(opened, 'ended', 'command', self._site.name)
