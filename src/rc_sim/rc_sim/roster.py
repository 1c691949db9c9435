"""The scripted policies' names by embodiment, best first."""

POLICIES: dict[str, tuple[str, ...]] = {
    'so101': ('careful', 'hasty', 'clumsy', 'nearsighted'),
}
