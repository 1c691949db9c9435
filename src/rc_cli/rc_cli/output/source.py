"""Works out where a command's results come from: a ledger, or files and how to read them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rc_arena.ledger_file import is_ledger
from rc_arena.settings import CONFIG_NAME
from rc_cli.lab_location import LAB_NAME
from rc_cli.ledger_options import find_ledger
from rc_core.errors import UserError
from rc_core.yaml_files import names_a_yaml_file
from rc_ranking.files.options import AS_THEY_ARE, SheetOptions
from rc_ranking.files.read import WORKBOOK_ENDINGS
from rc_ranking.files.roboarena import session_files

_ENDINGS = ('.csv', '.tsv', '.txt', '.db', *WORKBOOK_ENDINGS)


@dataclass(frozen=True)
class Source:
    """Holds one ledger, or the results files that are read as one."""

    paths: tuple[Path, ...]
    options: SheetOptions = AS_THEY_ARE

    @classmethod
    def find(cls, given: Sequence[Path], options: SheetOptions = AS_THEY_ARE) -> 'Source':
        """Take the ledger of a config or of its folder, and with no path, the lab's."""
        paths = [find_ledger(path) if _has_a_ledger(path) else path for path in given]
        paths = paths or [find_ledger(None)]
        if not given and not paths[0].exists():
            raise UserError(f'name a results file: there is no ledger at {paths[0]}')
        for ledger in filter(is_ledger, paths):
            if len(paths) > 1 or options != AS_THEY_ARE:
                raise UserError(
                    f'{ledger} is a ledger, which is read by itself and takes no options for '
                    'sheets. `colosseum arena export` makes a sheet of it'
                )
        return cls(tuple(paths), options)

    @classmethod
    def of(cls, source: 'Source | str | Path') -> 'Source':
        return source if isinstance(source, Source) else cls((Path(source),))

    @property
    def ledger(self) -> Path | None:
        return self.paths[0] if is_ledger(self.paths[0]) else None

    def __str__(self) -> str:
        return ', '.join(map(str, self.paths))


def files_and_names(arguments: Sequence[str]) -> tuple[list[Path], list[str]]:
    """Split arguments into the files that they start with, and the policies' names after those.

    A policy is often named like its checkpoint's folder, so to exist is not enough.
    """
    count = 0
    for path in map(Path, arguments):
        leads = not count and path.exists() and not path.is_dir()
        is_file = leads or path.suffix.lower() in _ENDINGS
        if not (is_file or (not count and (_has_a_ledger(path) or session_files(path)))):
            break
        count += 1
    return list(map(Path, arguments[:count])), list(arguments[count:])


def _has_a_ledger(path: Path) -> bool:
    return names_a_yaml_file(path) or any(
        (path / name).is_file() for name in (CONFIG_NAME, LAB_NAME)
    )
