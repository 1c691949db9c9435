"""How far real DROID commands move our arm, against how far they moved the real one."""

import click
from tabulate import tabulate

from harness.droid_episodes import DROID, VARIABLE
from harness.droid_replay import FITTED, HELD_OUT, MODES, travel_ratios, windows
from harness.stiff_arm import StiffArm

LEAST, MOST = 0.85, 1.15
# The same simulated arm without the response model is the peer.
UNMODELLED = DROID.model_copy(update={'response': None})


@click.command()
def main():
    fitted, held_out = windows(FITTED), windows(HELD_OUT)
    if not held_out:
        click.echo(f'Skipped: {VARIABLE} names no file of real DROID episodes.')
        return
    cases = {
        f'{len(fitted)} windows of the fit': (fitted, {}),
        f'{len(held_out)} held out': (held_out, {}),
        'held out, calls of 0.5 s': (held_out, {'call_seconds': 0.5}),
        'held out, trajectory controller': (held_out, {'arm': StiffArm}),
        'held out, no model': (held_out, {'robot': UNMODELLED}),
    }
    rows, missed = [], False
    for name, (cut, conditions) in cases.items():
        ratios = [travel_ratios(cut, mode, **conditions) for mode in MODES]
        rows.append([name, *(f'{joints:.2f} / {flange:.2f}' for joints, flange in ratios)])
        missed |= 'robot' not in conditions and not all(LEAST <= f <= MOST for _, f in ratios)
    click.echo("Our travel over the real arm's, as joints / flange:\n")
    click.echo(tabulate(rows, ['', *MODES]))
    if missed:
        raise click.ClickException(f'a ratio is outside {LEAST} to {MOST}')


if __name__ == '__main__':
    main()
