"""The key that signs manifests: the operator's if one is set, or else one generated on first use."""

import os
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID
from filelock import FileLock

from afs.errors import AfsError
from afs.files import atomic, home

CERTIFICATE_VARIABLE = "AFS_C2PA_CERT"
KEY_VARIABLE = "AFS_C2PA_KEY"
CURVES = {"secp256r1": "es256", "secp384r1": "es384", "secp521r1": "es512"}
LIFETIME = timedelta(days=36_500)  # nothing timestamps a signature offline, so it expires with its certificate
PEM = serialization.Encoding.PEM


@dataclass(frozen=True)
class Identity:
    """A certificate chain and its private key, both as PEM."""

    source: Path
    algorithm: str
    chain: bytes
    key: bytes = field(repr=False)


def signing_identity() -> Identity:
    """Load the key that the environment names, or the local one, which is created if it is missing."""
    certificate = os.environ.get(CERTIFICATE_VARIABLE)
    key = os.environ.get(KEY_VARIABLE)
    if certificate and key:
        return _load(Path(certificate), Path(key))
    if certificate or key:
        raise AfsError(f"{CERTIFICATE_VARIABLE} and {KEY_VARIABLE} go together: set both or neither")
    path = home() / "keys" / "signer.pem"
    try:
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(path.with_suffix(".lock")):
                if not path.exists():
                    with atomic(path) as draft:
                        draft.touch(mode=0o600)
                        draft.write_bytes(_new_identity())
    except OSError as error:
        raise AfsError(f"{path}: the signing key could not be made ({error.strerror})") from error
    return _load(path, path)


def _load(chain_path: Path, key_path: Path) -> Identity:
    path = chain_path
    try:
        chain = x509.load_pem_x509_certificates(path.read_bytes())
        path = key_path
        key = serialization.load_pem_private_key(path.read_bytes(), password=None)
    except OSError as error:
        raise AfsError(f"{path}: could not be read for signing ({error.strerror})") from error
    except (ValueError, TypeError, UnsupportedAlgorithm) as error:
        raise AfsError(f"{path}: signing needs a PEM certificate chain and a PEM key with no password") from error
    if chain[0].public_key() != key.public_key():
        raise AfsError(f"{key_path}: is not the key of the first certificate in {chain_path}")
    if not chain[0].not_valid_before_utc <= datetime.now(UTC) <= chain[0].not_valid_after_utc:
        raise AfsError(f"{chain_path}: the certificate has expired or is not valid yet")
    return Identity(chain_path, _algorithm(key, key_path), b"".join(c.public_bytes(PEM) for c in chain), _pem(key))


def _algorithm(key: PrivateKeyTypes, path: Path) -> str:
    if isinstance(key, ec.EllipticCurvePrivateKey) and key.curve.name in CURVES:
        return CURVES[key.curve.name]
    if isinstance(key, rsa.RSAPrivateKey):
        return "ps256"
    if isinstance(key, ed25519.Ed25519PrivateKey):
        return "ed25519"
    raise AfsError(f"{path}: C2PA takes only P-256, P-384, P-521, RSA and Ed25519 keys")


def _pem(key: PrivateKeyTypes) -> bytes:
    return key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())


def _new_identity() -> bytes:
    """A key and its chain. C2PA refuses a self-signed certificate, so a root signs it and the root's key is dropped."""
    root = ec.generate_private_key(ec.SECP256R1())
    key = ec.generate_private_key(ec.SECP256R1())
    return _pem(key) + _certificate(key, root) + _certificate(root, root)


def _certificate(key: ec.EllipticCurvePrivateKey, root: ec.EllipticCurvePrivateKey) -> bytes:
    def name(role: str) -> x509.Name:
        parts = {NameOID.ORGANIZATION_NAME: "afs (self-issued)", NameOID.COMMON_NAME: f"afs local {role}"}
        return x509.Name([x509.NameAttribute(*part) for part in parts.items()])

    is_root = key is root
    start = datetime(2020, 1, 1, tzinfo=UTC)  # a fixed start stays valid if the clock is wrong
    usage = x509.KeyUsage(not is_root, False, False, False, False, is_root, is_root, False, False)
    builder = (
        x509.CertificateBuilder()
        .subject_name(name("root" if is_root else "signer"))
        .issuer_name(name("root"))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(start + LIFETIME)
        .add_extension(x509.BasicConstraints(ca=is_root, path_length=None), critical=True)
        .add_extension(usage, critical=True)  # digitalSignature for the signer; keyCertSign and cRLSign for the root
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(root.public_key()), critical=False)
    )
    if not is_root:
        builder = builder.add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.EMAIL_PROTECTION]), critical=False)
    return builder.sign(root, hashes.SHA256()).public_bytes(PEM)
