"""The ledger's format. Its version is the list of migrations: add to it, and change none."""

from pathlib import Path

from sqlite_utils import Database, Migrations

from rc_core.errors import UserError
from rc_core.storage import open_database

migrations = Migrations('ledger')


def open_existing(path: Path, *, read_only: bool = True) -> Database:
    if not path.is_file():
        raise UserError(f'there is no ledger at {path}')
    if not read_only:
        open_existing(path).close()  # a writer would make a ledger of an empty file
    return open_database(path, migrations, read_only=read_only)


def _create_append_only(db: Database, table: str, columns: str, *unique: str) -> None:
    keys = ''.join(f', unique ({key})' for key in unique)
    db.execute(f"""create table {table} (
        seq integer primary key,
        recorded_at text not null default (strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')),
        {columns}{keys})""")
    refuse = "begin select raise(abort, 'the ledger is append-only'); end"
    for change in ('update', 'delete'):
        db.execute(f'create trigger {table}_no_{change} before {change} on {table} {refuse}')
    # `insert or replace` deletes a row without firing the delete trigger.
    taken = ' or '.join(
        f'exists (select 1 from {table} where ({key}) = (new.{key.replace(", ", ", new.")}))'
        for key in ('seq', *unique)
    )
    db.execute(f'create trigger {table}_no_replace before insert on {table} when {taken} {refuse}')


@migrations(name='v1')
def _v1(db: Database) -> None:
    of_assignment = 'assignment_id text not null references assignments (id)'
    _create_append_only(
        db,
        'policies',
        """name text not null, revision text not null, embodiment text not null,
        agent integer not null, scripted integer not null""",
        'name, revision, embodiment',
    )
    _create_append_only(db, 'pools', 'policies text not null', 'policies')
    _create_append_only(
        db,
        'assignments',
        """id text not null, site text not null, journal_id text not null,
        embodiment text not null, cameras text not null,
        policy_a text not null, policy_b text not null,
        ticket_a text not null, ticket_b text not null,
        pool integer not null references pools (seq), matchmaking text not null,
        instruction text not null, difficulty integer not null, conditions text not null,
        simulated integer not null, scripted integer not null, practice integer not null,
        timeout_steps integer not null, call_deadline real not null, wait_cap real not null,
        agent_calls integer not null, load_wait real not null,
        image_height integer not null, image_width integer not null""",
        'id',
    )
    _create_append_only(
        db,
        'attempts',
        f"""id text not null, {of_assignment}, side text not null, ending text not null,
        detail text not null, steps integer not null, calls integer not null,
        limits text not null, clamps text not null, ended_at text not null""",
        'id',
    )
    _create_append_only(
        db,
        'rollouts',
        f"""rollout_id text not null, {of_assignment}, side text not null,
        cause text not null, words text not null,
        calls integer not null, late_calls integer not null,
        load_seconds real, wait_seconds real not null, median_latency real, max_latency real""",
    )
    _create_append_only(
        db,
        'notes',
        f"""rollout_id text not null, {of_assignment}, side text not null, call integer not null,
        text text not null, input_tokens integer not null, output_tokens integer not null""",
    )
    _create_append_only(
        db,
        'scores',
        f"""{of_assignment}, side text not null,
        progress real not null, success integer not null, conditions_met text not null""",
        'assignment_id, side',
    )
    _create_append_only(
        db,
        'closures',
        f'{of_assignment}, outcome text not null, preference text not null, feedback text not null',
        'assignment_id',
    )
    _create_append_only(
        db,
        'amendments',
        f"""{of_assignment}, action text not null, reason text not null,
        side text, progress real, success integer, conditions_met text""",
    )
    db.table('attempts').create_index(['assignment_id', 'side', 'ending'])
    db.table('rollouts').create_index(['assignment_id'])
    db.table('notes').create_index(['assignment_id'])
    db.table('amendments').create_index(['assignment_id'])
