"""Defines what an organiser can set: the keys of arena.yaml, and the rating node's parameters."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import ConfigDict, Field, ValidationInfo, field_validator, model_validator

from rc_core.client.address import Address
from rc_core.errors import UserError
from rc_core.models import Model, read_yaml, unknown
from rc_core.records import MAX_TIMEOUT
from rc_core.wire import DEFAULT_ARENA
from rc_ranking import DEFAULT_METHOD, DEFAULT_RULE, METHODS, RULES

CONFIG_NAME = 'arena.yaml'
DEFAULT_LEDGER = Path('~/.local/share/robocolosseum/ledger.db')

Seconds = Annotated[float, Field(gt=0, le=2 * 3600)]


class ArenaSettings(Model):
    """Validates an arena's settings."""

    model_config = ConfigDict(validate_default=True)

    ledger: Path = Field(DEFAULT_LEDGER, description="The ledger's file; created if absent.")
    listen: str = Field(
        DEFAULT_ARENA, description='The host:port to listen on; loopback, without a certificate.'
    )
    address: str = Field('', description="A shared arena's host:port, as its invitations give it.")
    certificate: str = Field('', description="The file of the arena's TLS certificate and chain.")
    key: str = Field('', description="The file of that certificate's key.")
    authority: str = Field('', description='The file of its CA, unless that is a public one.')
    method: str = Field(DEFAULT_METHOD, description=f'The ranking method: {", ".join(METHODS)}.')
    matchmaking: str = Field(DEFAULT_RULE, description=f'How pairs are drawn: {", ".join(RULES)}.')
    call_deadline: Seconds = Field(120.0, description='Seconds that a policy has for one call.')
    wait_cap: Seconds = Field(
        1800.0, description='Seconds that a rollout may wait for its policy, over all calls.'
    )
    max_timeout: float = Field(
        MAX_TIMEOUT,
        ge=1,
        le=MAX_TIMEOUT,
        description="Seconds: the longest timeout of an operator's task.",
    )
    agent_calls: int = Field(
        30, ge=1, le=1000, description='Calls that an agent has in one rollout.'
    )
    load_deadline: Seconds = Field(
        600.0, description='Seconds that a rollout waits for a free slot, and then for loading.'
    )
    offline_wait: Seconds = Field(
        30.0, description='Seconds that a rollout waits for a policy that is not connected.'
    )
    expiry: float = Field(
        7200.0,
        gt=0,
        le=30 * 86400,
        description='In a shared arena, seconds after which an idle assignment expires.',
    )
    supervised_pairs: int = Field(
        3,
        ge=1,
        le=100,
        description='In a shared arena, unranked pairs that a new policy runs first.',
    )
    claims_an_hour: int = Field(
        120, ge=1, le=10**6, description='In a shared arena, the most trials that a site may draw.'
    )
    recordings: str = Field(
        'arena-recordings',
        description='A folder, beside the ledger unless its path is absolute, or s3://bucket/prefix.',
    )
    recordings_quota_gb: float = Field(
        500.0, ge=0, le=1e9, description='Gigabytes that all recordings together may take.'
    )
    pages: str = Field(
        'auto', description="The pages' host:port; auto, for a free port on loopback; or off."
    )
    pages_delay_hours: float = Field(
        24.0, ge=0, le=8760, description='In a shared arena, the least age of a published result.'
    )
    pages_batch_hours: float = Field(
        24.0, ge=0.01, le=8760, description='In a shared arena, the time between publications.'
    )

    @property
    def recordings_bucket(self) -> str | None:
        return self.recordings if '://' in self.recordings else None

    @property
    def recordings_folder(self) -> Path:
        """With a bucket, this holds only what is still arriving."""
        name = 'arena-recordings' if self.recordings_bucket else self.recordings
        return self.ledger.parent / name

    @field_validator('recordings')
    @classmethod
    def _folder_or_bucket(cls, text: str) -> str:
        if re.fullmatch(r's3://[\w.-]+(/[\w./-]*)?', text):
            return text
        if ':' in text or not text.strip():
            raise ValueError(
                'expected a folder or s3://bucket/prefix; an endpoint goes in AWS_ENDPOINT_URL'
            )
        return str(cls._expand_home(Path(text)))

    @field_validator('pages', mode='before')
    @classmethod
    def _address_or_word(cls, value: object) -> str:
        text = 'off' if value is False else str(value)  # YAML reads off as false
        try:
            return text if text in ('auto', 'off') else str(Address.parse(text))
        except UserError:
            raise ValueError(f'expected host:port, auto or off, not {text[:80]!r}') from None

    @field_validator('ledger')
    @classmethod
    def _expand_home(cls, path: Path) -> Path:
        try:
            return path.expanduser()
        except RuntimeError:
            raise ValueError(f'cannot find the home directory in {path}') from None

    @field_validator('listen')
    @classmethod
    def _one_address(cls, text: str) -> str:
        address = _address(text)
        # Given a name, gRPC is content with any one of its addresses, and so misses a busy port.
        return f'127.0.0.1:{address.port}' if address.host == 'localhost' else text

    @field_validator('address')
    @classmethod
    def _can_be_dialled(cls, text: str) -> str:
        if text and (_address(text).port == 0 or _address(text).bare_host in ('0.0.0.0', '::')):
            raise ValueError(f'give the name and port that others connect to, not {text}')
        if not text.isascii():
            raise ValueError('write the name in ASCII, as in xn--bcher-kva.example')
        return text

    @field_validator('certificate', 'key', 'authority')
    @classmethod
    def _file_or_none(cls, text: str) -> str:
        if '-----BEGIN' in text:
            raise ValueError("give the file's path, not what it holds")
        return text and str(cls._expand_home(Path(text)))

    @model_validator(mode='after')
    def _encrypted_beyond_loopback(self) -> 'ArenaSettings':
        if bool(self.certificate) != bool(self.key):
            raise ValueError('give both `certificate` and `key`, or neither')
        if not (self.certificate or Address.parse(self.listen).loopback):
            raise ValueError(
                f'listen: {self.listen} is not a loopback address, and that takes TLS and tokens: '
                '`colosseum arena init` sets up both'
            )
        return self

    @field_validator('method', 'matchmaking')
    @classmethod
    def _know_the_name(cls, name: str, info: ValidationInfo) -> str:
        kind, known = ('method', METHODS) if info.field_name == 'method' else ('rule', RULES)
        if name not in known:
            raise ValueError(unknown(kind, name, known))
        return name


def _address(text: str) -> Address:
    try:
        return Address.parse(text)
    except UserError as error:
        raise ValueError(str(error)) from None


def read_settings(path: Path) -> ArenaSettings:
    """From a config, or from an arena's folder. Paths count from the config."""
    config = path / CONFIG_NAME if path.is_dir() else path
    settings, folder = read_yaml(ArenaSettings, config), config.absolute().parent
    files = settings.model_dump(include={'certificate', 'key', 'authority'})
    beside = {name: str(folder / file) for name, file in files.items() if file}
    return settings.model_copy(update=beside | {'ledger': folder / settings.ledger})
