"""Reads, labels and writes a whole ledger's reports, for `colosseum arena report`."""

import io
import logging
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

from rc_arena.ledger.ended import read_ended
from rc_arena.ledger.rollouts import read_rollouts
from rc_arena.ledger.store import snapshot, writing
from rc_arena.published.evaluations import Published, read_published
from rc_arena.recording_store import Store, open_store
from rc_arena.records import Video
from rc_arena.reports.assembly import Writings, read_writings, reports_of
from rc_arena.reports.checking import FEWEST_PAIRS
from rc_arena.reports.evidence import meetings_by_policy
from rc_arena.reports.writing import Writer, label_pair, write_report
from rc_arena.settings import ArenaSettings
from rc_core.errors import UserError
from rc_core.models import unknown
from rc_core.wire import encode_frame
from rc_ranking import Board, Results, rank
from rc_ranking.boards import without_oversized_boards

Tell = Callable[[str], None]

_MOST_UNSORTED_IN_A_ROW = 5

_log = logging.getLogger('rc_arena')


def read_reports(settings: ArenaSettings, policy: str | None) -> Iterator[dict[str, Any]]:
    published, writings = _read(settings, policy)
    for board in _boards(settings, published):
        for report in reports_of(board, published.counted(board), writings):
            if policy in (None, report['policy']):
                yield {'embodiment': board.embodiment, 'kind': board.kind} | report


def sort_tasks(
    settings: ArenaSettings, policy: str | None, writer: Writer, limit: int, tell: Tell
) -> None:
    """Sort the newest unsorted trials that this model has not tried. Each is stored at once."""
    published, _ = _read(settings, policy)
    store = open_store(settings)
    videos = {f'videos/{video.name}': video for video in published.videos}
    due = [
        each
        for each in reversed(published.evaluations)
        if each['id'] in published.scenes
        and not each['category']
        and each['labelled_by'] != writer.name
        and policy in (None, *(side['policy'] for side in each['sides']))
    ]
    asked, unsorted, in_a_row = due[:limit], 0, 0
    if asked:
        tell(f'Asking {writer.name} to sort {len(asked):,} of {len(due):,} unsorted tasks')
    with writing(settings.ledger) as ledger:
        for evaluation in asked:
            video = videos.get(evaluation['sides'][0]['video'])
            picture = _first_frame(store, video, tell) if video else None
            if label_pair(ledger, writer, evaluation, picture):
                in_a_row = 0
                continue
            unsorted, in_a_row = unsorted + 1, in_a_row + 1
            if in_a_row == _MOST_UNSORTED_IN_A_ROW:
                raise UserError(
                    f'{writer.name} gave no valid category for {in_a_row} tasks in a row: the '
                    'model and its server must both support tool calls'
                )
    if unsorted:
        tell(f'It gave no valid category for {unsorted:,}')


def write_reports(settings: ArenaSettings, policy: str | None, writer: Writer, tell: Tell) -> None:
    """For one policy; or for each whose trials or model are not those of its last report."""
    published, writings = _read(settings, policy)
    unanswered = []
    with writing(settings.ledger) as ledger:
        for board in _boards(settings, published):
            for name, meetings in meetings_by_policy(published.counted(board)).items():
                last = writings.get((board.embodiment, board.kind, name))
                stale = not last or (last.model, last.pairs) != (writer.name, len(meetings))
                wanted = name == policy if policy else stale
                if wanted and len(meetings) >= FEWEST_PAIRS:
                    tell(f'Asking {writer.name} about {name}')
                    objections = write_report(ledger, writer, board, name, meetings)
                    if objections is None:
                        unanswered.append(name)
                    for objection in objections or ():
                        tell(f'  Dropped a claim: {objection}')
    if unanswered:
        raise UserError(
            f'{writer.name} did not answer with a report on {", ".join(unanswered)}: it called no '
            'tool, or its reply was cut off. What else it gave is kept'
        )


def _read(settings: ArenaSettings, policy: str | None) -> tuple[Published, Writings]:
    with snapshot(settings.ledger) as ledger:
        published = read_published(ledger, read_ended(ledger), read_rollouts(ledger))
        writings = read_writings(ledger)
    known = {side.policy for scene in published.scenes.values() for side in scene.sides}
    if known and policy not in (None, *known):
        raise UserError(unknown('policy', policy or '', sorted(known)))
    return published, writings


def _boards(settings: ArenaSettings, published: Published) -> list[Board]:
    results, left_out = without_oversized_boards(Results.from_scenes(published.scenes.values()))
    for reason in left_out:
        _log.warning('%s', reason)
    return rank(results, settings.method)


def _first_frame(store: Store, video: Video, tell: Tell) -> bytes | None:
    """Its faces were blurred at the site."""
    import av

    try:
        with closing(store.open(video.key, 0, video.size)) as stream:
            content = io.BytesIO(stream.read())
    except OSError as error:
        raise UserError(f'cannot read the video {video.key}: {error}') from None
    try:
        with av.open(content, 'r', 'mp4') as container:
            frame = next(container.decode(video=0)).to_ndarray(format='rgb24')
            return encode_frame(frame.astype('uint8'))
    except (av.FFmpegError, IndexError, StopIteration):
        tell(f'The video {video.key} is damaged, so its scene is not sorted')
        return None
