"""Defines which trials a single lab holds back, because their operator is still at work."""

IDLE_MINUTES = 30

# The closed trials that people ran since their site's last shift ended. A restore that lost trials
# numbers later closures lower than that end did, so there the draw's date tells.
UNENDED = """select id, site from assignments trial
    cross join closures on closures.assignment_id = id
    where organisation = '' and operator != '' and not scripted and (
        closures.seq > coalesce(
            (select max(last_closure) from shift_endings where site = trial.site), 0)
        or trial.recorded_at > (select max(recorded_at) from shift_endings where site = trial.site)
            and julianday(trial.recorded_at) <= julianday('now'))"""

# A row that is dated far in the future tells only that the clock was wrong.
AT_WORK = f"""select site from (
        select site, id, recorded_at as drawn_at, max(seq) from assignments
        where organisation = '' group by site
    ) newest where exists (
        select 1 from (
            select drawn_at as moment
            union all select recorded_at from attempts where assignment_id = newest.id
            union all select recorded_at from closures where assignment_id = newest.id
        ) where abs(julianday('now') - julianday(moment)) * 1440 < {IDLE_MINUTES})"""

# It reads the clock, so that a forgotten shift also ends while no arena runs.
HELD_TRIALS = f'create view held_trials as select * from ({UNENDED}) where site in ({AT_WORK})'
