"""Lists the scripted policies' names by embodiment, best first."""

POLICIES: dict[str, tuple[str, ...]] = dict.fromkeys(
    ('so101', 'droid', 'yam', 'g1'), ('careful', 'hasty', 'clumsy', 'nearsighted')
)
