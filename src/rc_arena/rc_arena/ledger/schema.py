"""Defines the ledger's tables and views, as a list of migrations. A released one never changes."""

import re
import secrets

from sqlite_utils import Database, Migrations

from rc_arena.ledger.shift_views import HELD_TRIALS
from rc_core.storage import FileFormat

migrations = Migrations('ledger')

# An arena keeps this beside its ledger: a backup that holds nothing but the key of its seals.
EMPTY_BACKUP = '{path}.empty-backup'

LEDGER_FORMAT = FileFormat(
    migrations,
    remedy='Stop its arena, and run `colosseum arena recover BACKUP {path}`. The sites then send '
    f'again the trials that the backup lacks. If you have no backup, give {EMPTY_BACKUP}',
)

_REFUSE = "begin select raise(abort, 'the ledger is append-only'); end"


def _create_append_only(db: Database, table: str, columns: str, *unique: str) -> None:
    keys = ''.join(f', unique ({key})' for key in unique)
    db.execute(f"""create table {table} (
        seq integer primary key,
        recorded_at text not null default (strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')),
        {columns}{keys})""")
    for change in ('update', 'delete'):
        db.execute(f'create trigger {table}_no_{change} before {change} on {table} {_REFUSE}')
    # `insert or replace` deletes a row without firing the delete trigger.
    taken = ' or '.join(
        f'exists (select 1 from {table} where ({key}) = (new.{key.replace(", ", ", new.")}))'
        for key in ('seq', *unique)
    )
    db.execute(f'create trigger {table}_no_replace before insert on {table} when {taken} {_REFUSE}')


@migrations(name='v1')
def _v1(db: Database) -> None:
    of_assignment = 'assignment_id text not null references assignments (id)'
    _create_append_only(
        db,
        'policies',
        """name text not null, revision text not null, embodiment text not null,
        agent integer not null, scripted integer not null, tuned_on text not null,
        organisation text not null, open_source integer not null""",
        'name, revision, embodiment',
    )
    _create_append_only(db, 'pools', 'policies text not null', 'policies')
    _create_append_only(db, 'cards', 'version text not null, card text not null', 'version')
    of_card = 'card_version text not null references cards (version)'
    _create_append_only(
        db,
        'demonstrations',
        f"""{of_card}, hash text not null,
        episodes integer not null, frames integer not null, bytes integer not null""",
    )
    _create_append_only(
        db,
        'campaigns',
        'name text not null, site text not null, trials integer not null',
        'name',
    )
    _create_append_only(
        db,
        'checkpoints',
        f"""campaign text not null references campaigns (name), {of_card},
        policy text not null, checkpoint text not null""",
        'campaign, card_version, policy',
        'campaign, card_version, checkpoint',
    )
    _create_append_only(
        db,
        'campaign_endings',
        'campaign text not null references campaigns (name), reason text not null',
        'campaign',
    )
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
        image_height integer not null, image_width integer not null, operator text not null,
        card_version text references cards (version), campaign text references campaigns (name),
        block integer, organisation text not null, supervised integer not null, ordered_for text""",
        'id',
    )
    _create_append_only(
        db,
        'attempts',
        f"""id text not null, {of_assignment}, side text not null, ending text not null,
        detail text not null, steps integer not null, calls integer not null,
        limits text not null, clamps text not null, scene_difference text not null,
        ended_at text not null""",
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
        f"""{of_assignment}, side text not null, revision integer not null,
        progress real not null, success integer not null, conditions_met text not null""",
        'assignment_id, side, revision',
    )
    db.execute("""create view last_scores as select * from scores where not exists (
        select 1 from scores later where later.revision > scores.revision
        and (later.assignment_id, later.side) = (scores.assignment_id, scores.side))""")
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
    _create_append_only(
        db,
        'recordings',
        """rollout_id text not null references attempts (id), name text not null,
        bytes integer not null, sha256 text not null""",
        'rollout_id, name',
    )
    _create_append_only(db, 'expiries', of_assignment, 'assignment_id')
    # Assignments that met an outage of the arena: dropping one is not held against its site.
    _create_append_only(db, 'excuses', f'{of_assignment}, reason text not null', 'assignment_id')
    db.execute("""create view states as select assignments.*,
        coalesce(outcome, iif(expiries.seq, 'expired', 'open')) as state
        from assignments left join closures on closures.assignment_id = id
        left join expiries on expiries.assignment_id = id""")
    _create_append_only(db, 'seal_keys', 'key text not null')
    db.execute('insert into seal_keys (key) values (?)', [secrets.token_hex(64)])

    _create_append_only(db, 'organisations', 'name text not null', 'name')
    of_organisation = 'organisation text not null references organisations (name)'
    _create_append_only(
        db,
        'tokens',
        f"""id text not null, hash text not null, role text not null, {of_organisation},
        name text not null, supervises integer not null""",
        'id',
    )
    _create_append_only(
        db,
        'revocations',
        'token_id text not null references tokens (id), reason text not null',
        'token_id',
    )
    _create_append_only(
        db,
        'pauses',
        """site text not null, paused integer not null, reason text not null,
        last_assignment integer not null""",
    )
    of_policy = 'embodiment text not null, policy text not null'
    _create_append_only(db, 'admissions', f'{of_policy}, stage text not null, reason text not null')
    _create_append_only(
        db, 'orders', f'{of_organisation}, {of_policy}, comparisons integer not null'
    )
    _create_append_only(
        db, 'sponsorships', f'{of_organisation}, weekly integer not null, reason text not null'
    )
    # What a language model wrote. No rating depends on it.
    _create_append_only(
        db,
        'labels',
        f'{of_assignment}, labelled_by text not null, category text, lighting text, clutter text',
    )
    _create_append_only(
        db,
        'reports',
        f"""{of_policy}, kind text not null, model text not null, pairs integer not null,
        claims text not null, dropped integer not null""",
    )
    # Closed trials of a block that is not complete. Who ran them would tell who runs the rest.
    db.execute("""create view veiled as
        select id from assignments trial cross join closures on assignment_id = id
        where campaign is not null and block is not null and (
            select count(*) from assignments other cross join closures on assignment_id = id
            where outcome = 'complete' and (campaign, card_version, block, simulated)
                = (trial.campaign, trial.card_version, trial.block, trial.simulated)
        ) < (
            select count(*) from checkpoints
            where (campaign, card_version) = (trial.campaign, trial.card_version))""")
    db.table('assignments').create_index(['campaign', 'card_version', 'block'])
    for column in ('site', 'organisation', 'ordered_for', 'supervised'):
        db.table('assignments').create_index([column])
    db.table('pauses').create_index(['site'])
    db.table('attempts').create_index(['assignment_id', 'side', 'ending'])
    db.table('rollouts').create_index(['assignment_id'])
    db.table('notes').create_index(['assignment_id'])
    db.table('amendments').create_index(['assignment_id'])


@migrations(name='v2')
def _v2(db: Database) -> None:
    db.execute('drop view veiled')
    db.execute('drop view states')
    _add_unsafe_marks(db)
    _move_sides_to_a_table(db)
    _give_exclusions_a_scope(db)
    _add_what_the_relay_decided(db)
    _give_holds_their_pair(db)
    _add_seconds_and_start_pose(db)
    _add_slips(db)
    _add_questions_and_shifts(db)
    # Each row says which closure was the newest at its time. They outvote a wrong clock.
    _create_append_only(db, 'clock_readings', 'closure integer not null')
    for view in _V2_VIEWS:
        db.execute(view)


def _add_unsafe_marks(db: Database) -> None:
    db.execute('alter table attempts add column surface_height real')
    _create_append_only(
        db,
        'unsafe_marks',
        """assignment_id text not null references assignments (id),
        rollout_id text not null references attempts (id), again integer not null default 0""",
        'rollout_id, again',
    )
    db.table('unsafe_marks').create_index(['assignment_id'])


def _add_slips(db: Database) -> None:
    """A strike or a changed preference that counts also gets a row in `amendments`."""
    of_assignment = 'assignment_id text not null references assignments (id)'
    db.execute('alter table closures add column bad_scene integer not null default 0')
    _create_append_only(
        db,
        'retractions',
        f"""{of_assignment}, rollout_id text not null references attempts (id),
        slip text not null, revision integer not null""",
        'rollout_id, slip',
    )
    db.table('retractions').create_index(['assignment_id'])
    for table, column in (('preference_changes', 'preference'), ('strikes', 'reason')):
        _create_append_only(db, table, f'{of_assignment}, {column} text not null', 'assignment_id')


def _add_questions_and_shifts(db: Database) -> None:
    """The trials of a v1 ledger stay named, as if their shifts had ended."""
    _create_append_only(db, 'questions', 'question text not null')
    of_question = 'question integer not null references questions (seq)'
    _create_append_only(db, 'question_endings', of_question, 'question')
    # No foreign key, so that a sealed draw can be entered in a ledger that has lost its question.
    db.execute('alter table assignments add column question integer')
    db.table('assignments').create_index(['question'])
    _create_append_only(
        db,
        'shift_endings',
        """site text not null, last_closure integer not null, cause text not null,
        asked_by text not null, trials integer not null, operator text not null default ''""",
    )
    db.table('shift_endings').create_index(['site'])
    db.execute("""insert into shift_endings
            (recorded_at, site, last_closure, cause, asked_by, trials)
        select max(closures.recorded_at), site, max(closures.seq), 'idle', '', 0
        from closures cross join assignments on id = assignment_id
        where organisation = '' group by site order by site""")


def _move_sides_to_a_table(db: Database) -> None:
    _create_append_only(
        db,
        'sides',
        """assignment_id text not null references assignments (id), side text not null,
        policy text not null, ticket text not null, newcomer integer""",
        'assignment_id, side',
    )
    db.execute("""insert into sides (recorded_at, assignment_id, side, policy, ticket)
        select recorded_at, id, side, policy, ticket from (
            select seq, recorded_at, id, 'A' as side, policy_a as policy, ticket_a as ticket
            from assignments
            union all
            select seq, recorded_at, id, 'B', policy_b, ticket_b from assignments
            where policy_b != ''
        ) order by seq, side""")
    for column in ('policy_a', 'policy_b', 'ticket_a', 'ticket_b'):
        db.execute(f'alter table assignments drop column {column}')
    db.table('sides').create_index(['assignment_id', 'policy', 'side'])  # all that a claim reads


def _add_what_the_relay_decided(db: Database) -> None:
    """A v1 rollout gets the ending that its cause stands for. Its motion and robot are unknown."""
    for column in ('ending text', 'moved integer', 'robot text'):
        db.execute(f'alter table rollouts add column {column}')
    db.execute('drop trigger rollouts_no_update')
    db.execute("""update rollouts set ending = case
        when cause = 'site_closed' then null
        when cause in ('site_silent', 'site_error', 'replaced') then 'site_fault'
        when cause in ('calls_spent', 'wait_spent') then 'budget'
        when cause in ('crash', 'hang', 'disconnect', 'bad_reply') and calls then 'policy_fault'
        else 'arena_fault' end""")
    db.execute(f'create trigger rollouts_no_update before update on rollouts {_REFUSE}')


def _add_seconds_and_start_pose(db: Database) -> None:
    """A v1 trial has neither. It goes by its steps, and started from the robot's own home."""
    db.execute('alter table assignments add column timeout real not null default 0')
    db.execute("alter table assignments add column home text not null default '{}'")


def _give_holds_their_pair(db: Database) -> None:
    """In v1 a hold for unsafe motion ended its reason with the start of the pair's id."""
    db.execute('alter table admissions add column unsafe_in text')
    db.execute('drop trigger admissions_no_update')
    db.execute("""update admissions set unsafe_in = substr(reason, -12)
        where stage = 'held' and substr(reason, 1, length(reason) - 12) in (
            'unsafe_motion in the supervised pair ', 'collision in the supervised pair ')""")
    db.execute(f'create trigger admissions_no_update before update on admissions {_REFUSE}')


def _give_exclusions_a_scope(db: Database) -> None:
    """In v1 the scope was the start of the reason, and a trial had one exclusion at a time.

    A restore lifted that one, whatever it was, so it gets the same scope: no past board changes.
    """
    db.execute('alter table amendments add column scope text')
    db.execute('drop trigger amendments_no_update')
    standing: dict[str, str] = {}
    for seq, trial, action, reason in db.execute(
        "select seq, assignment_id, action, reason from amendments where action != 'correct' "
        'order by seq'
    ).fetchall():
        scope = standing.pop(trial, None) or _scope_in_v1(reason)
        if action == 'exclude':
            standing[trial] = scope
        db.execute('update amendments set scope = ? where seq = ?', [scope, seq])
    db.execute(f'create trigger amendments_no_update before update on amendments {_REFUSE}')


def _scope_in_v1(reason: str) -> str:
    wider = re.match(r'With all of the (site|organisation) \w+: ', reason)
    return wider[1] if wider else 'trial'


_V2_VIEWS = (
    # A trial that was struck after its closure is void, like one that was struck before.
    """create view states as select assignments.*, coalesce(strike.reason, feedback) as feedback,
        iif(strike.seq, '', coalesce((
            select side from amendments where assignment_id = id and action = 'prefer'
        ), preference)) as preference,
        coalesce(bad_scene or strike.seq is not null, false) as struck,
        coalesce(iif(strike.seq, 'void', outcome), iif(expiries.seq, 'expired', 'open')) as state
    from assignments left join closures on closures.assignment_id = id
    left join amendments strike
        on strike.assignment_id = closures.assignment_id and strike.action = 'strike'
    left join expiries on expiries.assignment_id = id""",
    # The attempts with the endings that count. Whatever judges a policy or a site reads this.
    """create view counted_attempts as select seq, id, assignment_id, side, steps,
        case
            when id not in (select rollout_id from retractions)
                then iif(id in (select rollout_id from unsafe_marks), 'unsafe_motion', ending)
            when exists (select 1 from unsafe_marks where rollout_id = id and (again or not exists (
                select 1 from retractions where rollout_id = id and slip = 'unsafe'
            ))) then 'unsafe_motion'
            when ending = 'unsafe_motion'
                or exists (select 1 from retractions where rollout_id = id and slip = 'finish')
                then 'outside_stop'
            else ending
        end as ending,
        id in (select rollout_id from retractions where slip = 'unsafe') as unsafe_taken_back
    from attempts""",
    # Each side with the score that counts: the newest correction, or else the operator's last.
    """create view counted_scores as select sides.seq, sides.assignment_id, sides.side,
        coalesce(correction.progress, score.progress) as progress,
        coalesce(correction.success, score.success) as success,
        coalesce(correction.conditions_met, score.conditions_met) as conditions_met
    from sides
    left join last_scores score
        on (score.assignment_id, score.side) = (sides.assignment_id, sides.side) and not exists (
            select 1 from retractions cross join attempts on id = rollout_id
            where retractions.assignment_id = score.assignment_id and attempts.side = score.side
                and retractions.revision > score.revision)
    left join amendments correction on correction.seq = (
        select max(seq) from amendments
        where (assignment_id, side) = (sides.assignment_id, sides.side) and action = 'correct')""",
    # The exclusions that stand. Each does until it is restored within its own scope.
    """create view exclusions as select seq, assignment_id, scope, reason from amendments own
    where action = 'exclude' and not exists (
        select 1 from amendments later
        where (later.assignment_id, later.scope) = (own.assignment_id, own.scope)
            and later.seq > own.seq)""",
    # A checkpoint counts once in each block. A trial that expired may come after its replacement.
    """create view repeated_sides as select seq, assignment_id from (
        select sides.seq, sides.assignment_id, row_number() over (
            partition by campaign, card_version, block, simulated, policy order by closures.seq
        ) as place
        from campaigns cross join states on campaign = campaigns.name
        cross join closures on closures.assignment_id = id
        cross join sides on sides.assignment_id = id
        cross join counted_scores score on score.seq = sides.seq
        where block is not null and state = 'complete' and progress is not null)
    where place > 1""",
    """create view repeats as select assignment_id from repeated_sides repeated
    group by assignment_id having count(*) = (
        select count(progress) from counted_scores where assignment_id = repeated.assignment_id)""",
    # Each trial that was drawn again, with every earlier one that had the same policies for it.
    """create view redraws as select redraw.id as assignment_id, replaced.id as replaced_id
    from assignments redraw cross join assignments replaced
        on replaced.site = redraw.site and replaced.seq < redraw.seq and replaced.seq >= (
            select seq from assignments
            where (site, embodiment, simulated) = (redraw.site, redraw.embodiment, redraw.simulated)
                and (simulated or scripted = redraw.scripted) and card_version is null
                and not (practice or supervised) and seq < redraw.seq and matchmaking != 'again'
            order by seq desc limit 1)
    where redraw.matchmaking = 'again'
        and (replaced.embodiment, replaced.simulated) = (redraw.embodiment, redraw.simulated)
        and (replaced.simulated or replaced.scripted = redraw.scripted)
        and replaced.card_version is null and not (replaced.practice or replaced.supervised)""",
    HELD_TRIALS,
    # The one place that decides who may be named. The public pages read it as it stood at their
    # cutoff, which is how their delay holds.
    """create view named_sides as select sides.seq, sides.assignment_id, side, policy
    from states trial cross join sides on sides.assignment_id = trial.id
    where case
        when state = 'open' or trial.id in (select id from held_trials) then false
        -- Who ran a campaign's trial tells who runs the rest of its block.
        when campaign is not null then state != 'expired' and (block is null or (
            select count(distinct ran.policy)
            from states other cross join sides ran on ran.assignment_id = other.id
            cross join counted_scores score on score.seq = ran.seq
            where (campaign, card_version, block, simulated)
                = (trial.campaign, trial.card_version, trial.block, trial.simulated)
                and state = 'complete' and progress is not null
                and other.id not in (select id from held_trials)
        ) >= (
            select count(*) from checkpoints
            where (campaign, card_version) = (trial.campaign, trial.card_version)))
        -- A trial that expired may be completed while its policies run again.
        when trial.id in (
            select replaced_id from redraws
            where not exists (select 1 from closures where assignment_id = redraws.assignment_id)
                and not exists (select 1 from expiries where assignment_id = redraws.assignment_id)
        ) then false
        when state = 'complete' or organisation = '' or practice or supervised then true
        -- In a shared arena, a site gets the policies of a dropped trial until it completes one.
        else exists (
            select 1 from states later
            where (site, embodiment, simulated) = (trial.site, trial.embodiment, trial.simulated)
                and (simulated or scripted = trial.scripted) and card_version is null
                and not (practice or supervised) and seq > trial.seq and state = 'complete')
    end""",
)
