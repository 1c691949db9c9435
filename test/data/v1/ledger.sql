-- A dump of a v1 ledger, as the code of commit 951f770 wrote it. Do not edit.
BEGIN TRANSACTION;
CREATE TABLE "_sqlite_migrations" (
   "id" INTEGER PRIMARY KEY,
   "migration_set" TEXT,
   "name" TEXT,
   "applied_at" TEXT
);
INSERT INTO "_sqlite_migrations" VALUES(1,'ledger','v1','2027-01-02 14:49:10.900642+00:00');
CREATE TABLE admissions (
        seq integer primary key,
        recorded_at text not null default (strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')),
        embodiment text not null, policy text not null, stage text not null, reason text not null);
CREATE TABLE amendments (
        seq integer primary key,
        recorded_at text not null default (strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')),
        assignment_id text not null references assignments (id), action text not null, reason text not null,
        side text, progress real, success integer, conditions_met text);
CREATE TABLE assignments (
        seq integer primary key,
        recorded_at text not null default (strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')),
        id text not null, site text not null, journal_id text not null,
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
        block integer, organisation text not null, supervised integer not null, ordered_for text, unique (id));
INSERT INTO "assignments" VALUES(1,'2027-01-02T14:49:11.037+00:00','4ceb0079e8ff999604b216a8f24137dc','lab','448cc10a4b1ac93fe6caa7fd2dec1281','so101','["front", "wrist"]','two','one','f702c6eeed23bdcd694fff20a036d560','2ca4cb608e07db7fca49366a0ca96c80',1,'order-aware','count',3,'[]',0,0,0,9,120.0,1800.0,30,0.0,0,0,'operator-d8b0d8b5',NULL,NULL,NULL,'',0,NULL);
INSERT INTO "assignments" VALUES(2,'2027-01-02T14:49:11.567+00:00','5c5bca8c2deb70abdf0bf2d87e81e20c','lab','448cc10a4b1ac93fe6caa7fd2dec1281','so101','["front", "wrist"]','one','two','ec4b0daad7235a8413a67f9223e2e65a','1e95fb6b1c1cf37ca2ba613a3f5d1d33',1,'order-aware','count',3,'[]',0,0,0,9,120.0,1800.0,30,0.0,0,0,'operator-d8b0d8b5',NULL,NULL,NULL,'',0,NULL);
CREATE TABLE attempts (
        seq integer primary key,
        recorded_at text not null default (strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')),
        id text not null, assignment_id text not null references assignments (id), side text not null, ending text not null,
        detail text not null, steps integer not null, calls integer not null,
        limits text not null, clamps text not null, scene_difference text not null,
        ended_at text not null, unique (id));
INSERT INTO "attempts" VALUES(1,'2027-01-02T14:49:11.302+00:00','54ce881c0b074516a9c9d6955baa29d6','4ceb0079e8ff999604b216a8f24137dc','A','budget','',9,3,'[]','{"position": 0, "step": 0, "speed": 0, "acceleration": 0, "lead": 0}','[]','2027-01-02T14:49:11.290612Z');
INSERT INTO "attempts" VALUES(2,'2027-01-02T14:49:11.550+00:00','70cca48723ed45d6761e002fc249c7f0','4ceb0079e8ff999604b216a8f24137dc','B','budget','',9,3,'[]','{"position": 0, "step": 0, "speed": 0, "acceleration": 0, "lead": 0}','[]','2027-01-02T14:49:11.547218Z');
INSERT INTO "attempts" VALUES(3,'2027-01-02T14:49:11.842+00:00','6a9ec2f20b431e465a8e13ea7e22939d','5c5bca8c2deb70abdf0bf2d87e81e20c','A','budget','',9,3,'[]','{"position": 0, "step": 0, "speed": 0, "acceleration": 0, "lead": 0}','[]','2027-01-02T14:49:11.821362Z');
CREATE TABLE campaign_endings (
        seq integer primary key,
        recorded_at text not null default (strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')),
        campaign text not null references campaigns (name), reason text not null, unique (campaign));
CREATE TABLE campaigns (
        seq integer primary key,
        recorded_at text not null default (strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')),
        name text not null, site text not null, trials integer not null, unique (name));
CREATE TABLE cards (
        seq integer primary key,
        recorded_at text not null default (strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')),
        version text not null, card text not null, unique (version));
CREATE TABLE checkpoints (
        seq integer primary key,
        recorded_at text not null default (strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')),
        campaign text not null references campaigns (name), card_version text not null references cards (version),
        policy text not null, checkpoint text not null, unique (campaign, card_version, policy), unique (campaign, card_version, checkpoint));
CREATE TABLE closures (
        seq integer primary key,
        recorded_at text not null default (strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')),
        assignment_id text not null references assignments (id), outcome text not null, preference text not null, feedback text not null, unique (assignment_id));
INSERT INTO "closures" VALUES(1,'2027-01-02T14:49:11.560+00:00','4ceb0079e8ff999604b216a8f24137dc','complete','A','');
CREATE TABLE demonstrations (
        seq integer primary key,
        recorded_at text not null default (strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')),
        card_version text not null references cards (version), hash text not null,
        episodes integer not null, frames integer not null, bytes integer not null);
CREATE TABLE excuses (
        seq integer primary key,
        recorded_at text not null default (strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')),
        assignment_id text not null references assignments (id), reason text not null, unique (assignment_id));
CREATE TABLE expiries (
        seq integer primary key,
        recorded_at text not null default (strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')),
        assignment_id text not null references assignments (id), unique (assignment_id));
CREATE TABLE labels (
        seq integer primary key,
        recorded_at text not null default (strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')),
        assignment_id text not null references assignments (id), labelled_by text not null, category text, lighting text, clutter text);
CREATE TABLE notes (
        seq integer primary key,
        recorded_at text not null default (strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')),
        rollout_id text not null, assignment_id text not null references assignments (id), side text not null, call integer not null,
        text text not null, input_tokens integer not null, output_tokens integer not null);
CREATE TABLE orders (
        seq integer primary key,
        recorded_at text not null default (strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')),
        organisation text not null references organisations (name), embodiment text not null, policy text not null, comparisons integer not null);
CREATE TABLE organisations (
        seq integer primary key,
        recorded_at text not null default (strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')),
        name text not null, unique (name));
CREATE TABLE pauses (
        seq integer primary key,
        recorded_at text not null default (strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')),
        site text not null, paused integer not null, reason text not null,
        last_assignment integer not null);
CREATE TABLE policies (
        seq integer primary key,
        recorded_at text not null default (strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')),
        name text not null, revision text not null, embodiment text not null,
        agent integer not null, scripted integer not null, tuned_on text not null,
        organisation text not null, open_source integer not null, unique (name, revision, embodiment));
INSERT INTO "policies" VALUES(1,'2027-01-02T14:49:10.943+00:00','one','','so101',0,0,'','',0);
INSERT INTO "policies" VALUES(2,'2027-01-02T14:49:10.966+00:00','two','','so101',0,0,'','',0);
CREATE TABLE pools (
        seq integer primary key,
        recorded_at text not null default (strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')),
        policies text not null, unique (policies));
INSERT INTO "pools" VALUES(1,'2027-01-02T14:49:11.036+00:00','["one", "two"]');
CREATE TABLE recordings (
        seq integer primary key,
        recorded_at text not null default (strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')),
        rollout_id text not null references attempts (id), name text not null,
        bytes integer not null, sha256 text not null, unique (rollout_id, name));
CREATE TABLE reports (
        seq integer primary key,
        recorded_at text not null default (strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')),
        embodiment text not null, policy text not null, kind text not null, model text not null, pairs integer not null,
        claims text not null, dropped integer not null);
CREATE TABLE revocations (
        seq integer primary key,
        recorded_at text not null default (strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')),
        token_id text not null references tokens (id), reason text not null, unique (token_id));
CREATE TABLE rollouts (
        seq integer primary key,
        recorded_at text not null default (strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')),
        rollout_id text not null, assignment_id text not null references assignments (id), side text not null,
        cause text not null, words text not null,
        calls integer not null, late_calls integer not null,
        load_seconds real, wait_seconds real not null, median_latency real, max_latency real);
INSERT INTO "rollouts" VALUES(1,'2027-01-02T14:49:11.290+00:00','54ce881c0b074516a9c9d6955baa29d6','4ceb0079e8ff999604b216a8f24137dc','A','site_closed','',3,0,1.73768439999548718333e-02,0.0104892250001285,3.35799799995584180578e-03,3.86116900017441366799e-03);
INSERT INTO "rollouts" VALUES(2,'2027-01-02T14:49:11.546+00:00','70cca48723ed45d6761e002fc249c7f0','4ceb0079e8ff999604b216a8f24137dc','B','site_closed','',3,0,1.33542180001313681714e-02,7.09447200051727122627e-03,2.45132600002762046642e-03,2.48520700006338302046e-03);
INSERT INTO "rollouts" VALUES(3,'2027-01-02T14:49:11.824+00:00','6a9ec2f20b431e465a8e13ea7e22939d','5c5bca8c2deb70abdf0bf2d87e81e20c','A','site_closed','',3,0,6.88744299986865371465e-03,1.00862550002602802123e-02,3.45575500023187487386e-03,4.45555599981162231415e-03);
INSERT INTO "rollouts" VALUES(4,'2027-01-02T14:49:12.104+00:00','2a718d05934b666054d289e360e50004','5c5bca8c2deb70abdf0bf2d87e81e20c','B','site_closed','',3,0,1.21284329998161410912e-02,0.00849362899953121,2.80055699977310723625e-03,3.72205199983000056818e-03);
CREATE TABLE scores (
        seq integer primary key,
        recorded_at text not null default (strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')),
        assignment_id text not null references assignments (id), side text not null, revision integer not null,
        progress real not null, success integer not null, conditions_met text not null, unique (assignment_id, side, revision));
INSERT INTO "scores" VALUES(1,'2027-01-02T14:49:11.309+00:00','4ceb0079e8ff999604b216a8f24137dc','A',0,1.0,1,'[]');
INSERT INTO "scores" VALUES(2,'2027-01-02T14:49:11.556+00:00','4ceb0079e8ff999604b216a8f24137dc','B',0,0.25,0,'[]');
INSERT INTO "scores" VALUES(3,'2027-01-02T14:49:11.848+00:00','5c5bca8c2deb70abdf0bf2d87e81e20c','A',0,0.75,0,'[]');
CREATE TABLE seal_keys (
        seq integer primary key,
        recorded_at text not null default (strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')),
        key text not null);
INSERT INTO "seal_keys" VALUES(1,'2027-01-02T14:49:10.892+00:00','44a46b223073eef02e8693caf93d9e24d7dcfbf7443b487b8b8d8dfe7e4a97e20fb19a07c4035d42f70bcf7c3506bc0bf1705c30738a2eed4c466a2ab2b94b4b');
CREATE TABLE sponsorships (
        seq integer primary key,
        recorded_at text not null default (strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')),
        organisation text not null references organisations (name), weekly integer not null, reason text not null);
CREATE TABLE tokens (
        seq integer primary key,
        recorded_at text not null default (strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now')),
        id text not null, hash text not null, role text not null, organisation text not null references organisations (name),
        name text not null, supervises integer not null, unique (id));
CREATE UNIQUE INDEX "idx__sqlite_migrations_migration_set_name"
    ON "_sqlite_migrations" ("migration_set", "name");
CREATE TRIGGER policies_no_update before update on policies begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER policies_no_delete before delete on policies begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER policies_no_replace before insert on policies when exists (select 1 from policies where (seq) = (new.seq)) or exists (select 1 from policies where (name, revision, embodiment) = (new.name, new.revision, new.embodiment)) begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER pools_no_update before update on pools begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER pools_no_delete before delete on pools begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER pools_no_replace before insert on pools when exists (select 1 from pools where (seq) = (new.seq)) or exists (select 1 from pools where (policies) = (new.policies)) begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER cards_no_update before update on cards begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER cards_no_delete before delete on cards begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER cards_no_replace before insert on cards when exists (select 1 from cards where (seq) = (new.seq)) or exists (select 1 from cards where (version) = (new.version)) begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER demonstrations_no_update before update on demonstrations begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER demonstrations_no_delete before delete on demonstrations begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER demonstrations_no_replace before insert on demonstrations when exists (select 1 from demonstrations where (seq) = (new.seq)) begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER campaigns_no_update before update on campaigns begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER campaigns_no_delete before delete on campaigns begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER campaigns_no_replace before insert on campaigns when exists (select 1 from campaigns where (seq) = (new.seq)) or exists (select 1 from campaigns where (name) = (new.name)) begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER checkpoints_no_update before update on checkpoints begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER checkpoints_no_delete before delete on checkpoints begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER checkpoints_no_replace before insert on checkpoints when exists (select 1 from checkpoints where (seq) = (new.seq)) or exists (select 1 from checkpoints where (campaign, card_version, policy) = (new.campaign, new.card_version, new.policy)) or exists (select 1 from checkpoints where (campaign, card_version, checkpoint) = (new.campaign, new.card_version, new.checkpoint)) begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER campaign_endings_no_update before update on campaign_endings begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER campaign_endings_no_delete before delete on campaign_endings begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER campaign_endings_no_replace before insert on campaign_endings when exists (select 1 from campaign_endings where (seq) = (new.seq)) or exists (select 1 from campaign_endings where (campaign) = (new.campaign)) begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER assignments_no_update before update on assignments begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER assignments_no_delete before delete on assignments begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER assignments_no_replace before insert on assignments when exists (select 1 from assignments where (seq) = (new.seq)) or exists (select 1 from assignments where (id) = (new.id)) begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER attempts_no_update before update on attempts begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER attempts_no_delete before delete on attempts begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER attempts_no_replace before insert on attempts when exists (select 1 from attempts where (seq) = (new.seq)) or exists (select 1 from attempts where (id) = (new.id)) begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER rollouts_no_update before update on rollouts begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER rollouts_no_delete before delete on rollouts begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER rollouts_no_replace before insert on rollouts when exists (select 1 from rollouts where (seq) = (new.seq)) begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER notes_no_update before update on notes begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER notes_no_delete before delete on notes begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER notes_no_replace before insert on notes when exists (select 1 from notes where (seq) = (new.seq)) begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER scores_no_update before update on scores begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER scores_no_delete before delete on scores begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER scores_no_replace before insert on scores when exists (select 1 from scores where (seq) = (new.seq)) or exists (select 1 from scores where (assignment_id, side, revision) = (new.assignment_id, new.side, new.revision)) begin select raise(abort, 'the ledger is append-only'); end;
CREATE VIEW last_scores as select * from scores where not exists (
        select 1 from scores later where later.revision > scores.revision
        and (later.assignment_id, later.side) = (scores.assignment_id, scores.side));
CREATE TRIGGER closures_no_update before update on closures begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER closures_no_delete before delete on closures begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER closures_no_replace before insert on closures when exists (select 1 from closures where (seq) = (new.seq)) or exists (select 1 from closures where (assignment_id) = (new.assignment_id)) begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER amendments_no_update before update on amendments begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER amendments_no_delete before delete on amendments begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER amendments_no_replace before insert on amendments when exists (select 1 from amendments where (seq) = (new.seq)) begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER recordings_no_update before update on recordings begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER recordings_no_delete before delete on recordings begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER recordings_no_replace before insert on recordings when exists (select 1 from recordings where (seq) = (new.seq)) or exists (select 1 from recordings where (rollout_id, name) = (new.rollout_id, new.name)) begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER expiries_no_update before update on expiries begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER expiries_no_delete before delete on expiries begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER expiries_no_replace before insert on expiries when exists (select 1 from expiries where (seq) = (new.seq)) or exists (select 1 from expiries where (assignment_id) = (new.assignment_id)) begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER excuses_no_update before update on excuses begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER excuses_no_delete before delete on excuses begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER excuses_no_replace before insert on excuses when exists (select 1 from excuses where (seq) = (new.seq)) or exists (select 1 from excuses where (assignment_id) = (new.assignment_id)) begin select raise(abort, 'the ledger is append-only'); end;
CREATE VIEW states as select assignments.*,
        coalesce(outcome, iif(expiries.seq, 'expired', 'open')) as state
        from assignments left join closures on closures.assignment_id = id
        left join expiries on expiries.assignment_id = id;
CREATE TRIGGER seal_keys_no_update before update on seal_keys begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER seal_keys_no_delete before delete on seal_keys begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER seal_keys_no_replace before insert on seal_keys when exists (select 1 from seal_keys where (seq) = (new.seq)) begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER organisations_no_update before update on organisations begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER organisations_no_delete before delete on organisations begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER organisations_no_replace before insert on organisations when exists (select 1 from organisations where (seq) = (new.seq)) or exists (select 1 from organisations where (name) = (new.name)) begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER tokens_no_update before update on tokens begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER tokens_no_delete before delete on tokens begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER tokens_no_replace before insert on tokens when exists (select 1 from tokens where (seq) = (new.seq)) or exists (select 1 from tokens where (id) = (new.id)) begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER revocations_no_update before update on revocations begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER revocations_no_delete before delete on revocations begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER revocations_no_replace before insert on revocations when exists (select 1 from revocations where (seq) = (new.seq)) or exists (select 1 from revocations where (token_id) = (new.token_id)) begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER pauses_no_update before update on pauses begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER pauses_no_delete before delete on pauses begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER pauses_no_replace before insert on pauses when exists (select 1 from pauses where (seq) = (new.seq)) begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER admissions_no_update before update on admissions begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER admissions_no_delete before delete on admissions begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER admissions_no_replace before insert on admissions when exists (select 1 from admissions where (seq) = (new.seq)) begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER orders_no_update before update on orders begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER orders_no_delete before delete on orders begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER orders_no_replace before insert on orders when exists (select 1 from orders where (seq) = (new.seq)) begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER sponsorships_no_update before update on sponsorships begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER sponsorships_no_delete before delete on sponsorships begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER sponsorships_no_replace before insert on sponsorships when exists (select 1 from sponsorships where (seq) = (new.seq)) begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER labels_no_update before update on labels begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER labels_no_delete before delete on labels begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER labels_no_replace before insert on labels when exists (select 1 from labels where (seq) = (new.seq)) begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER reports_no_update before update on reports begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER reports_no_delete before delete on reports begin select raise(abort, 'the ledger is append-only'); end;
CREATE TRIGGER reports_no_replace before insert on reports when exists (select 1 from reports where (seq) = (new.seq)) begin select raise(abort, 'the ledger is append-only'); end;
CREATE VIEW veiled as
        select id from assignments trial cross join closures on assignment_id = id
        where campaign is not null and block is not null and (
            select count(*) from assignments other cross join closures on assignment_id = id
            where outcome = 'complete' and (campaign, card_version, block, simulated)
                = (trial.campaign, trial.card_version, trial.block, trial.simulated)
        ) < (
            select count(*) from checkpoints
            where (campaign, card_version) = (trial.campaign, trial.card_version));
CREATE INDEX "idx_assignments_campaign_card_version_block"
    ON "assignments" ("campaign", "card_version", "block");
CREATE INDEX "idx_assignments_site"
    ON "assignments" ("site");
CREATE INDEX "idx_assignments_organisation"
    ON "assignments" ("organisation");
CREATE INDEX "idx_assignments_ordered_for"
    ON "assignments" ("ordered_for");
CREATE INDEX "idx_assignments_supervised"
    ON "assignments" ("supervised");
CREATE INDEX "idx_pauses_site"
    ON "pauses" ("site");
CREATE INDEX "idx_attempts_assignment_id_side_ending"
    ON "attempts" ("assignment_id", "side", "ending");
CREATE INDEX "idx_rollouts_assignment_id"
    ON "rollouts" ("assignment_id");
CREATE INDEX "idx_notes_assignment_id"
    ON "notes" ("assignment_id");
CREATE INDEX "idx_amendments_assignment_id"
    ON "amendments" ("assignment_id");
COMMIT;
