"""Builds the page that a step shows."""

from collections.abc import Callable

from rc_runtime.console import Console
from rc_scoring_panel.model.states import Recorder, Trial
from rc_scoring_panel.model.step import Page, Step, UnsentInput
from rc_scoring_panel.qt import idle_pages, pages, scene_pages, slip_pages, surface_pages
from rc_scoring_panel.qt.score_page import ScorePage
from rc_scoring_panel.qt.submit_page import SubmitPage
from rc_scoring_panel.qt.task_page import TaskPage


def build_page(
    step: Step, trial: Trial, recorder: Recorder | None, unsent: UnsentInput, console: Console
) -> pages.StepPage:
    edited = unsent.chosen.task if unsent.chosen and unsent.detour == 'edit' else None
    builders: dict[Page, Callable[[], pages.StepPage]] = {
        Page.BLANK: pages.StepPage,
        Page.NAME: idle_pages.NamePage,
        Page.CHOOSE: lambda: idle_pages.ChoosePage(unsent),
        Page.TASK: lambda: TaskPage(unsent, edited, trial, console),
        Page.SETUP: lambda: pages.SetupPage(trial),
        Page.CLOCK: lambda: pages.ClockPage(trial, unsent),
        Page.EXPLAIN: lambda: pages.ExplainPage(trial),
        Page.SCORE: lambda: _score_page(trial, step.side, unsent),
        Page.CHANGE: lambda: ScorePage(trial, step.side, change=True),
        Page.SUBMIT: lambda: SubmitPage(trial),
        Page.DROP: pages.DropPage,
        Page.MARK: lambda: slip_pages.RolloutPage(trial, lambda each: each.can_mark),
        Page.UNDO: lambda: slip_pages.RolloutPage(trial, lambda each: each.can_undo_finish),
        Page.RETRACT: lambda: slip_pages.RolloutPage(trial, lambda each: each.can_retract),
        Page.STRIKE: lambda: slip_pages.StrikePage(trial),
        Page.PREFER: lambda: slip_pages.PreferPage(trial),
        Page.SURFACE: surface_pages.SurfacePage,
        Page.SURFACE_BACK: lambda: surface_pages.SurfaceBackPage(trial),
        Page.SAVE: scene_pages.SavePage,
        Page.RECALL: lambda: scene_pages.RecallPage(recorder.saved_scenes if recorder else ()),
        Page.SHIFT: idle_pages.ShiftPage,
        Page.PEDAL: idle_pages.PedalPage,
    }
    return builders[step.page]()


def _score_page(trial: Trial, side: str, unsent: UnsentInput) -> ScorePage:
    """Build it blank, unless the key that finished this very rollout also scored it."""
    page = ScorePage(trial, side, change=False)
    for finished in trial.finished:
        if finished.side == side and finished.rollout_id in unsent.success:
            page.decide(unsent.success.pop(finished.rollout_id))
    return page
