"""A trial manager's logic on a real journal, without ROS or an arena."""

from rc_core.records import Assignment, Clamps, Ending, Site, Task
from rc_trial_manager.journal import Journal
from rc_trial_manager.rollout import MonitorReport
from rc_trial_manager.trial import Trial

SITE = Site(name='s', journal_id='0' * 32, embodiment='so101', cameras=('front',), simulated=True)
TASK = Task(instruction='stack', difficulty=2, conditions=('lifted', 'placed'))
PAIR = Assignment(id='1' * 32, task=TASK, tickets=('a' * 32, 'b' * 32))
SCENE = Assignment(id='2' * 32, task=TASK, tickets=[letter * 32 for letter in 'abcd'])


class Rig:
    """A trial on a real journal, with the rest of the site played by the test."""

    def __init__(self, folder, assignment=PAIR):
        self.folder, self.time, self.tickets, self.disarmed = folder, 0.0, [], []
        self.loads, self.loaded = [], False
        self.journal = Journal(folder)
        self.trial = Trial(SITE, self.journal, self, lambda: self.time)
        self.trial.begin(assignment)

    def load(self, rollout_id, ticket):
        self.id, self.loaded = rollout_id, True
        self.loads.append(ticket[0])

    def set_scene(self, rollout_id, seed):
        assert (rollout_id, self.loaded) == (self.id, True)
        self.tickets.append((self.loads[-1], seed))

    def arm(self, rollout_id, max_steps):
        assert self.journal.open_trial().rollout.id == rollout_id

    def disarm(self, rollout_id):
        self.disarmed.append(rollout_id)

    def unload(self):
        self.loaded = False

    def restart(self, site=SITE):
        self.journal.close()
        self.journal = Journal(self.folder)
        self.trial = Trial(site, self.journal, self, lambda: self.time)

    def start(self):
        self.trial.confirm_scene()
        self.trial.runner.on_bridge(self.id, 0, ready=True)
        self.trial.start()

    def monitor(self, cause):
        report = MonitorReport(rollout_id=self.id, steps=7, cause=cause, detail='', clamps=Clamps())
        self.trial.runner.on_monitor(report, armed=not cause)

    def run(self, ending):
        """Run the side that is due until it ends so, and return the rollout's id."""
        self.start()
        self.trial.runner.on_ending(self.id, ending, 'a reason')
        self.monitor('disarmed')
        return self.id

    def run_and_score(self, *met):
        rollout = self.run(Ending.DONE)
        self.trial.score(self.trial.side, 0, all(met), met)
        return rollout

    def outbox(self):
        reports = []
        while upload := self.journal.next_upload(()):
            self.journal.mark_delivered(upload[0])
            reports.append(upload[1])
        return reports
