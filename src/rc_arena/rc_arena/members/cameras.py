"""Matches a policy's cameras to a site's by name, and says which ones a site lacks."""

from collections.abc import Collection, Iterable

from rc_arena.records import Entry
from rc_core.records import Site

_MOST_NAMES = 16


def lacking(entry: Entry, site: Site) -> set[str]:
    return set(entry.cameras) - set(site.cameras)


def notice_for_site(entries: Iterable[Entry], site: Site) -> str:
    """Say how many policies the site cannot run, and why, without naming any."""
    wants = [names for entry in entries if (names := lacking(entry, site))]
    if not wants:
        return ''
    who = '1 policy is' if len(wants) == 1 else f'{len(wants)} policies are'
    return (
        f'{who} not drawn here, for want of {_named(set().union(*wants))}. '
        f'This site has {_named(site.cameras)}.'
    )


def notice_for_team(entry: Entry, sites: Iterable[Site]) -> str:
    """Say at how many of its robot's sites a policy cannot run, and why."""
    suited = [site for site in sites if site.embodiment == entry.embodiment]
    wants = [names for site in suited if (names := lacking(entry, site))]
    if not wants:
        return ''
    if len(suited) == 1:
        where = (
            f'the one {entry.embodiment} site that is online, which has {_named(suited[0].cameras)}'
        )
    else:
        where = f'{len(wants)} of the {len(suited)} {entry.embodiment} sites that are online'
    return f'For want of {_named(set().union(*wants))}, {entry.label} is not drawn at {where}.'


def _named(names: Collection[str]) -> str:
    listed = ', '.join(sorted(names)[:_MOST_NAMES])
    return f'the camera {listed}' if len(names) == 1 else f'the cameras {listed}'
