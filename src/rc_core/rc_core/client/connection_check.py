"""Tries the way to an arena without changing anything there, and names the layer that fails."""

from collections.abc import Iterator
from contextlib import contextmanager

import grpc
from grpc import StatusCode

from rc_core.client.address import Address
from rc_core.client.connection import (
    arena_address,
    close_or_abandon,
    invitation_of,
    open_channel,
    proxy_for,
    trusted_authorities,
)
from rc_core.client.invitations import Invitation, Role
from rc_core.client.transport_check import STEP_SECONDS, check_transport
from rc_core.errors import UserError
from rc_core.proto.v1.policy_pb2 import CreditsRequest
from rc_core.proto.v1.policy_pb2_grpc import PoliciesStub
from rc_core.proto.v1.site_pb2 import Holdings
from rc_core.proto.v1.site_pb2_grpc import SitesStub
from rc_core.verdicts import FAIL, OK, Verdict
from rc_core.wire import SITE_PROTOCOL, require_same_protocol

ANSWER_SECONDS = 60.0

_ASK = "Ask the arena's organiser for a new invitation."
_SAME_RELEASE = 'Install the same release at the site and at the arena.'
_NO_ANSWER = (StatusCode.UNAVAILABLE, StatusCode.DEADLINE_EXCEEDED)


def check_connection(arena: str, role: Role, site: str = '') -> Iterator[Verdict]:
    """For a site of this name, or for a policy team."""
    try:
        invitation = invitation_of(arena)
    except UserError as error:
        yield Verdict(FAIL, 'file', str(error), 'Correct `arena`, or get the invitation again.')
        return
    if invitation:
        for verdict in _check_way(invitation, role):
            yield verdict
            if verdict.level == FAIL:
                return
    yield _check_call(arena, invitation, role, site)


@contextmanager
def connected(arena: str, role: Role, advice: str = '') -> Iterator[grpc.Channel]:
    """For a command's few calls. One that fails raises a UserError, which says where."""
    invitation = invitation_of(arena, role)
    channel = open_channel(arena)
    try:
        yield channel
    except grpc.RpcError as error:
        cause, address = error.details(), arena_address(arena)
        if error.code() not in (*_NO_ANSWER, StatusCode.CANCELLED):
            raise UserError(f'{address}: {cause}') from None
        if invitation and (verdict := check_transport(invitation)).level == FAIL:
            cause = f'{verdict.subject}: {verdict.text}. {verdict.mend}'
        words = f'no connection to the arena at {address} ({cause})'
        raise UserError('. '.join(filter(None, [words, advice]))) from None
    finally:
        close_or_abandon(channel.close)


def _check_way(invitation: Invitation, role: Role) -> Iterator[Verdict]:
    if invitation.role != role:
        yield Verdict(
            FAIL, 'role', f'the invitation has the role {invitation.role}, not {role}', _ASK
        )
    try:
        proxy_for(Address.parse(invitation.address))
        trusted_authorities(invitation)
    except UserError as error:
        yield Verdict(FAIL, 'proxy', str(error), 'Correct that variable, or unset it.')
    yield check_transport(invitation)


def _check_call(arena: str, invitation: Invitation | None, role: Role, site: str) -> Verdict:
    address = arena_address(arena)
    with open_channel(arena) as channel:
        try:
            if role == 'site':
                holdings = Holdings(site=site, protocol=SITE_PROTOCOL)
                answer = SitesStub(channel).Lacking(holdings, timeout=STEP_SECONDS)
                require_same_protocol(site=SITE_PROTOCOL, arena=answer.protocol)
            else:
                PoliciesStub(channel).Credits(CreditsRequest(), timeout=STEP_SECONDS)
        except UserError as error:
            return Verdict(FAIL, 'version', str(error), _SAME_RELEASE)
        except grpc.RpcError as error:
            denied = error.code() is StatusCode.PERMISSION_DENIED
            if denied and invitation and _only_the_name_is_wrong(arena, invitation, site):
                return Verdict(FAIL, 'site name', str(error.details()), _ASK)
            # A single lab has no credits, and has answered.
            if invitation or error.code() is not StatusCode.FAILED_PRECONDITION:
                return _refused(error, address, invitation)
    holder = f', and knows {invitation.name} of {invitation.organisation}' if invitation else ''
    return Verdict(OK, 'arena', f'{address} answers{holder}')


def _only_the_name_is_wrong(arena: str, invitation: Invitation, site: str) -> bool:
    """Say whether a site that was denied would be served under its invitation's name."""
    if site in ('', invitation.name):
        return False
    return _check_call(arena, invitation, 'site', invitation.name).level == OK


def _refused(error: grpc.RpcError, address: Address, invitation: Invitation | None) -> Verdict:
    code, words = error.code(), str(error.details())
    if code is StatusCode.UNAUTHENTICATED:
        if invitation:
            return Verdict(FAIL, 'token', 'the arena does not know it, or has revoked it', _ASK)
        return Verdict(FAIL, 'token', f'{address} is shared', 'Set `arena` to your invitation.')
    if code is StatusCode.PERMISSION_DENIED:
        return Verdict(FAIL, 'role', words, _ASK)
    if code is StatusCode.INVALID_ARGUMENT:
        return Verdict(FAIL, 'version', words, _SAME_RELEASE)
    if code in _NO_ANSWER and not invitation:
        mend = 'Start it with `colosseum arena run`, or correct `arena`.'
        return Verdict(FAIL, 'arena', f'nothing answers at {address}', mend)
    mend = 'Tell the organiser. A proxy that inspects TLS must pass gRPC streams and trailers.'
    return Verdict(FAIL, 'gRPC', f'{code.name}: {words}', mend)
