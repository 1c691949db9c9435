"""Can a policy be trained on an export, and does it do as well in our stack as in a plain loop?"""

from pathlib import Path

import click
import numpy as np
from scipy import stats
from tabulate import tabulate

from bench.circle.plain_loop import LOOPS
from bench.circle.stages import Circle
from rc_arena.results import ScoredRollout

ROOT = Path(__file__).parents[2]
FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)


@click.command()
@click.option('--folder', type=FOLDER, default=ROOT / 'build/circle', help='Run again to go on.')
@click.option('--environment', type=FOLDER, default=ROOT / '.venv-lerobot', help="LeRobot's.")
@click.option('--demonstrations', default=130, help='Scenes for the scripted policy.')
@click.option('--steps', default=4000, help='Of training.')
@click.option('--most-scenes', default=60, help='For the question of which checkpoint is better.')
@click.option('--scenes', default=40, help='Further ones for the late checkpoint alone.')
def main(
    folder: Path, environment: Path, demonstrations: int, steps: int, most_scenes: int, scenes: int
) -> None:
    if not (environment / 'bin/lerobot-train').exists():
        raise click.ClickException(f'{environment} has no lerobot-train: run `make lerobot`')
    circle = Circle(folder, environment, steps)
    circle.collect(demonstrations)
    exported = circle.export()
    circle.train()
    rollouts = circle.compare(most_scenes) + circle.measure(scenes)

    rows, agrees = [], {}
    for name in ('early', 'late'):
        own = [each for each in rollouts if each.policy.startswith(f'{name}@')]
        for loop in LOOPS:
            row, agrees[name, loop] = side_by_side(own, circle.in_loop(loop, name, own))
            rows.append({'checkpoint': name, 'loop': loop} | row)
    answer = circle.answer()
    click.echo('Trained on {episodes} episodes, of {frames} frames.'.format(**exported))
    click.echo(f'The report, after {answer["trials"]} scenes: {circle.report()}\n')
    click.echo(tabulate(rows, headers='keys', disable_numparse=True))
    if not str(answer['better']).startswith('late@'):
        raise click.ClickException('the late checkpoint is not shown to be the better one')
    if not agrees['late', 'plain']:
        raise click.ClickException('the late checkpoint does not do as in the plain loop')


def side_by_side(
    rollouts: list[ScoredRollout], in_loop: list[float]
) -> tuple[dict[str, object], bool]:
    """Return a row of the table, and whether the 95% interval of the difference holds zero."""
    ours, theirs = np.array([each.progress for each in rollouts]), np.array(in_loop)
    lead = ours - theirs
    error = stats.sem(lead) * stats.t.ppf(0.975, len(lead) - 1)
    row = {
        'scenes': len(lead),
        'progress: stack': f'{ours.mean():.3f}',
        'in the loop': f'{theirs.mean():.3f}',
        'difference': f'{lead.mean():+.3f} ± {error:.3f}',
        'same score': int((lead == 0).sum()),
        'successes: stack, loop': f'{(ours == 1).sum()}, {(theirs == 1).sum()}',
        'steps clamped': f'{np.mean([r.clamped_steps / max(r.steps, 1) for r in rollouts]):.0%}',
        'run again': sum(each.rerun for each in rollouts),
    }
    return row, bool(abs(lead.mean()) <= error)


if __name__ == '__main__':
    main()
