"""The signed mark: a C2PA manifest that says a face was swapped, and with what consent. It names nobody."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import c2pa

from afs import __version__
from afs.consent import Consent
from afs.media.encode import MIME_TYPES
from afs.media.keys import Identity

State = Literal["valid", "invalid", "absent"]

SOURCE_TYPE = "http://cv.iptc.org/newscodes/digitalsourcetype/compositeWithTrainedAlgorithmicMedia"
CONSENT_LABEL, CONSENT_VERSION = "org.afs.consent", 1
OFFLINE = {
    "builder": {"thumbnail": {"enabled": False}},
    "verify": {"remote_manifest_fetch": False, "ocsp_fetch": False},
    "core": {"allowed_network_hosts": []},
}


@dataclass(frozen=True)
class Manifest:
    """A file's manifest. Only a valid one is believed about consent and signer."""

    state: State
    consent: Consent | None = None
    signer: str | None = None


def sign(unsigned: Path, signed: Path, consent: Consent, identity: Identity) -> None:
    """Copy `unsigned` to `signed`, with a manifest."""
    action = {"action": "c2pa.created", "digitalSourceType": SOURCE_TYPE, "description": "A face was swapped by AI."}
    definition = {
        "title": "AI face swap",
        "claim_generator_info": [{"name": "afs", "version": __version__}],
        "assertions": [
            {"label": "c2pa.actions", "data": {"actions": [action]}},
            {"label": CONSENT_LABEL, "data": {"version": CONSENT_VERSION, **asdict(consent)}},
        ],
    }
    info = c2pa.C2paSignerInfo(identity.algorithm.encode(), identity.chain, identity.key, None)
    try:
        with (
            c2pa.Context.from_dict(OFFLINE) as context,
            c2pa.Signer.from_info(info) as signer,
            c2pa.Builder(definition, context) as builder,
            unsigned.open("rb") as source,
            signed.open("w+b") as target,
        ):
            builder.sign(signer, MIME_TYPES[signed.suffix.lower()], source, target)
    except c2pa.C2paError as error:
        raise OSError(f"signing with {identity.source} failed: {error}") from error


def read(path: Path) -> Manifest:
    """Check the manifest inside a file. One that is kept elsewhere is never fetched."""
    try:
        with (
            c2pa.Context.from_dict(OFFLINE) as context,
            path.open("rb") as file,
            c2pa.Reader(None, file, context=context) as reader,
        ):
            if reader.get_validation_state() not in ("Valid", "Trusted"):
                return Manifest("invalid")
            active = reader.get_active_manifest() or {}
    except (c2pa.C2paError.ManifestNotFound, c2pa.C2paError.NotSupported, c2pa.C2paError.RemoteManifest):
        return Manifest("absent")
    except c2pa.C2paError:
        return Manifest("invalid")
    return Manifest("valid", _consent(active), active.get("signature_info", {}).get("issuer"))


def _consent(manifest: dict[str, Any]) -> Consent | None:
    for assertion in manifest.get("assertions", []):
        match assertion:
            case {"label": label, "data": {"statement": str(statement), "date": str(date)}} if label == CONSENT_LABEL:
                return Consent(statement, date)
    return None
