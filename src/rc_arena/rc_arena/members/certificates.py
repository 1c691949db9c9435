"""Creates an arena's own certificate authority, and the certificate that it serves."""

import ipaddress
from datetime import datetime, timedelta, timezone

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from rc_core.errors import UserError

# Invitations hold the authority, so it outlasts them all.
AUTHORITY_LIFE = timedelta(days=30 * 365)
CERTIFICATE_LIFE = timedelta(days=2 * 365)
# For a client whose clock is behind.
_BACKDATING = timedelta(days=1)

_PEM = serialization.Encoding.PEM


def new_key() -> bytes:
    key = ec.generate_private_key(ec.SECP256R1())
    return key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())


def new_authority(key: bytes) -> bytes:
    """Its name is unique, so that a certificate of another arena is not taken for a forged one."""
    signer = _load_key(key)
    identifier = x509.SubjectKeyIdentifier.from_public_key(signer.public_key())
    name = _name(f'RoboColosseum arena CA {identifier.digest.hex()[:8]}')
    usage = x509.KeyUsage(
        digital_signature=False,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=True,
        crl_sign=True,
        encipher_only=False,
        decipher_only=False,
    )
    return (
        _draft(name, name, signer, datetime.now(timezone.utc), AUTHORITY_LIFE)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(identifier, critical=False)
        .sign(signer, hashes.SHA256())
        .public_bytes(_PEM)
    )


def new_certificate(
    host: str, key: bytes, authority: bytes, authority_key: bytes, now: datetime | None = None
) -> bytes:
    signer = _load_key(authority_key)
    try:
        issuer = x509.load_pem_x509_certificate(authority)
    except ValueError:
        raise UserError("the authority's file holds no certificate") from None
    if issuer.public_key() != signer.public_key():
        raise UserError("the authority's key does not belong to its certificate")
    subject: x509.GeneralName
    try:
        subject = x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        subject = x509.DNSName(host)
    signed_by = x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key())
    start = now or datetime.now(timezone.utc)
    return (
        _draft(
            _name('RoboColosseum arena'), issuer.subject, _load_key(key), start, CERTIFICATE_LIFE
        )
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.SubjectAlternativeName([subject]), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(signed_by, critical=False)
        .sign(signer, hashes.SHA256())
        .public_bytes(_PEM)
    )


def _draft(
    subject: x509.Name,
    issuer: x509.Name,
    key: ec.EllipticCurvePrivateKey,
    start: datetime,
    life: timedelta,
) -> x509.CertificateBuilder:
    return (
        x509.CertificateBuilder(
            issuer_name=issuer,
            subject_name=subject,
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
        )
        .not_valid_before(start - _BACKDATING)
        .not_valid_after(start + life)
    )


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])


def _load_key(pem: bytes) -> ec.EllipticCurvePrivateKey:
    try:
        key = serialization.load_pem_private_key(pem, None)
    except (TypeError, ValueError):
        key = None
    if not isinstance(key, ec.EllipticCurvePrivateKey):
        raise UserError('a key is damaged, or is not one that `colosseum arena init` made')
    return key
