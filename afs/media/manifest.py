"""The signed mark: a C2PA manifest that says a face was swapped, and with what consent. It names nobody."""

import io
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import IO, Any, Literal

import c2pa
from PIL import Image

from afs import __version__
from afs.consent import Consent
from afs.errors import AfsError
from afs.media import label
from afs.media.encode import MIME_TYPES
from afs.media.keys import Identity

State = Literal["valid", "invalid", "absent"]

SOURCE_TYPE = "http://cv.iptc.org/newscodes/digitalsourcetype/compositeWithTrainedAlgorithmicMedia"
CONSENT_LABEL = "org.afs.consent"
CONSENT_VERSION = 1
OFFLINE = {
    "builder": {"thumbnail": {"enabled": False}},
    "verify": {"remote_manifest_fetch": False, "ocsp_fetch": False},
    "core": {"allowed_network_hosts": []},
}


@dataclass(frozen=True)
class Manifest:
    """A file's manifest. `consent` and `signer` are set only if it is valid."""

    state: State
    consent: Consent | None = None
    signer: str | None = None


def sign(unsigned: IO[bytes], signed: IO[bytes], suffix: str, consent: Consent, identity: Identity) -> None:
    """Copy `unsigned` to `signed`, with a manifest. `suffix` is the file name's ending, which gives the format."""
    unsigned.seek(0)
    try:
        _sign(unsigned, signed, MIME_TYPES[suffix.lower()], consent, identity)
    except c2pa.C2paError as error:
        raise OSError(f"signing failed, as it does on a full disk: {error}") from error


@cache
def check_identity(identity: Identity) -> None:
    """Sign a one-pixel image, so that an unusable certificate is reported before the work starts."""
    pixel = io.BytesIO()
    signed = io.BytesIO()
    Image.new("L", (1, 1)).save(pixel, "PNG")
    try:
        _sign(pixel, signed, "image/png", Consent("", ""), identity)
    except c2pa.C2paError as error:
        raise AfsError(f"{identity.source}: C2PA cannot sign with this certificate ({error})") from error
    if _read(signed).state != "valid":
        raise AfsError(f"{identity.source}: C2PA does not accept signatures made with this certificate")


def read(path: Path) -> Manifest:
    """Check the manifest inside a file. One that is kept elsewhere is never fetched."""
    with path.open("rb") as file:
        return _read(file)


def _sign(source: IO[bytes], target: IO[bytes], mime_type: str, consent: Consent, identity: Identity) -> None:
    action = {"action": "c2pa.created", "digitalSourceType": SOURCE_TYPE, "description": "A face was swapped by AI."}
    definition = {
        "title": label.TEXT,
        "claim_generator_info": [{"name": "afs", "version": __version__}],
        "assertions": [
            {"label": "c2pa.actions", "data": {"actions": [action]}},
            {"label": CONSENT_LABEL, "data": {"version": CONSENT_VERSION, **asdict(consent)}},
        ],
    }
    info = c2pa.C2paSignerInfo(identity.algorithm.encode(), identity.chain, identity.key, None)
    with (
        c2pa.Context.from_dict(OFFLINE) as context,
        c2pa.Signer.from_info(info) as signer,
        c2pa.Builder(definition, context) as builder,
    ):
        builder.sign(signer, mime_type, source, target)


def _read(file: IO[bytes]) -> Manifest:
    file.seek(0)
    try:
        with c2pa.Context.from_dict(OFFLINE) as context, c2pa.Reader(None, file, context=context) as reader:
            if reader.get_validation_state() not in ("Valid", "Trusted"):
                return Manifest("invalid")
            active = reader.get_active_manifest() or {}
    except (c2pa.C2paError.ManifestNotFound, c2pa.C2paError.NotSupported):
        return Manifest("absent")
    except c2pa.C2paError as error:
        return Manifest("absent" if str(error).startswith("Remote") else "invalid")
    return Manifest("valid", _consent(active), active.get("signature_info", {}).get("issuer"))


def _consent(manifest: dict[str, Any]) -> Consent | None:
    for assertion in manifest.get("assertions", []):
        match assertion:
            case {"label": name, "data": {"statement": str(statement), "date": str(date)}} if name == CONSENT_LABEL:
                return Consent(statement, date)
    return None
