"""Describes one line of a check, with how to mend what it found."""

from dataclasses import dataclass

OK, WARN, FAIL = 'ok', 'warn', 'FAIL'


@dataclass(frozen=True)
class Verdict:
    """Holds what one check found, and the cure."""

    level: str
    subject: str
    text: str
    mend: str = ''

    def __str__(self) -> str:
        line = f'{self.level:4}  {self.subject}: {self.text}'
        return f'{line}\n      {self.mend}' if self.mend else line
