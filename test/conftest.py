import pytest

pytest.register_assert_rewrite('harness')

from harness.lab import Lab  # noqa: E402

# Short enough that a test can wait out a hang.
CALL_DEADLINE = 2.0


@pytest.fixture(scope='module')
def _module_lab(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp('lab'), call_deadline=CALL_DEADLINE)
    yield lab
    lab.close()


@pytest.fixture
def lab(_module_lab):
    """An arena and two puppet policies, shared by a module; whatever a test killed is restarted."""
    _module_lab.arena.start()
    _module_lab.start_policies()
    return _module_lab


@pytest.fixture
def site(lab):
    """A simulated site with no open pair. `site.operator` stands at it."""
    if not lab.sites:
        lab.add_site()
    site = lab.sites[0]
    site.program.start()
    site.operator.present = True
    site.operator.trial(lambda state: state.arena_online)
    yield site
    state = site.operator.console.trial.get()
    if state is None or state.phase != 'idle':
        # The next test gets a new site, rather than this one's leftovers.
        site.program.stop()
        site.operator.close()
        lab.sites.remove(site)
    print(site.program.log.read_text()[-3000:])


@pytest.fixture
def own_site(lab):
    """Starts a site with a config of the test's own, and ends it afterwards."""
    started = []

    def start(**config):
        started.append(lab.add_site(**config))
        started[-1].program.start()
        started[-1].operator.trial(lambda state: state.arena_online)
        return started[-1]

    yield start
    for site in started:
        lab.sites.remove(site)
        site.program.stop()
        site.operator.close()
