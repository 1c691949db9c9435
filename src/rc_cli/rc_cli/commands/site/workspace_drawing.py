"""Draws a robot with its surface and keep-out boxes, from the side, the front and the top."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Polygon, Rectangle
from scipy.spatial import ConvexHull

from rc_core.embodiment import Vector
from rc_core.errors import UserError
from rc_core.workspace import Surface, Workspace

# The colour of each kind of part, by its name in the legend.
LINK, HAND, FINGER = 'link', 'hand', 'moving jaw or finger'
COLOURS = {
    LINK: '#c4cad3',
    HAND: '#56a0d9',
    FINGER: '#f5a623',
    'surface': '#dcc7a1',
    'keep-out box': '#d62728',
}
_CM = 100
_AXES = ('x, forward (cm)', "y, to the robot's left (cm)", 'z, up (cm)')
_X, _Y, _Z = range(3)


@dataclass(frozen=True)
class Part:
    """Holds the points of one part of the robot."""

    kind: str
    points: Vector  # in metres; the part is their convex hull


@dataclass(frozen=True)
class _View:
    """Says from which side one panel of the drawing looks at the robot."""

    title: str
    across: int
    up: int
    toward_viewer: tuple[int, int, int]


_VIEWS = (
    _View("Side, from the robot's right", _X, _Z, (0, -1, 0)),
    _View('Front, facing the robot', _Y, _Z, (1, 0, 0)),
    _View('Top', _X, _Y, (0, 0, 1)),
)


def lowest_hand_point(parts: Sequence[Part]) -> Vector | None:
    hands = [part.points for part in parts if part.kind != LINK]
    if not hands:
        return None
    points = np.vstack(hands)
    lowest: Vector = points[points[:, _Z].argmin()]
    return lowest


def draw_workspace(parts: Sequence[Part], workspace: Workspace, caption: str, path: Path) -> None:
    lower, upper = _extent(parts, workspace)
    size = upper - lower
    widths = [size[view.across] for view in _VIEWS]
    # One scale for all three views, at which they fit 14 inches across and 7 down.
    scale = min(14 / sum(widths), 7 / max(size[_Y], size[_Z]))
    inches = max(sum(widths) * scale + 2.5, 12), max(size[_Y], size[_Z]) * scale + 2.4
    figure = Figure(inches, layout='constrained')
    grid = figure.add_gridspec(1, len(_VIEWS), width_ratios=widths)
    for index, view in enumerate(_VIEWS):
        axes = figure.add_subplot(grid[index])
        axes.set(title=view.title, xlabel=_AXES[view.across], ylabel=_AXES[view.up], aspect='equal')
        axes.set_xlim(lower[view.across], upper[view.across])
        axes.set_ylim(lower[view.up], upper[view.up])
        axes.grid(alpha=0.3)
        if workspace.surface:
            _draw_surface(axes, view, workspace.surface, lower, upper)
        _draw_robot(axes, view, parts)
        _draw_boxes(axes, view, workspace)
        _draw_gap(axes, view, lowest_hand_point(parts), workspace.surface)
    # The empty lines leave room for the legend, which matplotlib 3.6 does not lay out.
    figure.supxlabel('\n')
    handles = [Patch(color=colour, label=name) for name, colour in COLOURS.items()]
    figure.legend(handles=handles, loc='lower center', ncol=len(handles), frameon=False)
    figure.suptitle(caption, parse_math=False)
    try:
        figure.savefig(path, dpi=100)
    except OSError as error:
        raise UserError(f'cannot write {path}: {error.strerror}') from None


def _extent(parts: Sequence[Part], workspace: Workspace) -> tuple[Vector, Vector]:
    """Give two corners, in centimetres, between which everything is seen."""
    points = [np.zeros((1, 3)), *(part.points for part in parts)]
    points += [np.array([box.lower, box.upper]) for box in workspace.keep_out.values()]
    if workspace.surface:
        points.append(np.array([[workspace.surface.edge or 0, 0, workspace.surface.height]]))
    everything = np.vstack(points) * _CM
    lower, upper = everything.min(axis=0), everything.max(axis=0)
    largest = (upper - lower).max()
    margin = np.maximum(0.12 * largest, (0.7 * largest - (upper - lower)) / 2)
    return lower - margin, upper + margin


def _draw_surface(axes: Axes, view: _View, surface: Surface, lower: Vector, upper: Vector) -> None:
    lower, upper = lower.copy(), upper.copy()
    upper[_Z] = surface.height * _CM
    if surface.edge is not None:
        lower[_X] = surface.edge * _CM
    axes.add_patch(_rectangle(view, lower, upper, facecolor=COLOURS['surface'], zorder=0))
    if view.up == _Z:
        ends = lower[view.across], upper[view.across]
        axes.plot(ends, [upper[_Z]] * 2, color='saddlebrown', zorder=3)
        label = f'surface at {upper[_Z]:.1f} cm'
        axes.annotate(
            label, (ends[1], upper[_Z]), (-4, -4), textcoords='offset points', ha='right', va='top'
        )


def _draw_robot(axes: Axes, view: _View, parts: Sequence[Part]) -> None:
    for part in sorted(parts, key=lambda part: part.points.mean(axis=0) @ view.toward_viewer):
        flat = part.points[:, [view.across, view.up]] * _CM
        outline = flat[ConvexHull(flat, qhull_options='QJ').vertices]
        colour = COLOURS[part.kind]
        axes.add_patch(
            Polygon(outline, facecolor=colour, edgecolor='#333', linewidth=0.5, zorder=2)
        )
    axes.plot(0, 0, '+', color='black', markersize=12, zorder=4)


def _draw_boxes(axes: Axes, view: _View, workspace: Workspace) -> None:
    colour = COLOURS['keep-out box']
    for name, box in workspace.keep_out.items():
        lower, upper = np.array(box.lower) * _CM, np.array(box.upper) * _CM
        axes.add_patch(_rectangle(view, lower, upper, color=colour, alpha=0.3, zorder=3))
        top = (lower[view.across] + upper[view.across]) / 2, upper[view.up]
        axes.text(*top, name, color=colour, ha='center', va='bottom', clip_on=True)


def _draw_gap(axes: Axes, view: _View, lowest: Vector | None, surface: Surface | None) -> None:
    if lowest is None or surface is None or view.up != _Z:
        return
    across, heights = lowest[view.across] * _CM, np.array([surface.height, lowest[_Z]]) * _CM
    axes.plot([across] * 2, heights, color='black', marker='_', linewidth=1, zorder=4)
    axes.annotate(
        f'{heights[1] - heights[0]:.1f} cm',
        (across, heights.mean()),
        (6, 2),
        textcoords='offset points',
        bbox={'facecolor': 'white', 'alpha': 0.8, 'linewidth': 0, 'pad': 1},
        zorder=5,
    )


def _rectangle(view: _View, lower: Vector, upper: Vector, **style: object) -> Rectangle:
    size = upper - lower
    rectangle = Rectangle((lower[view.across], lower[view.up]), size[view.across], size[view.up])
    rectangle.set(**style)
    return rectangle
