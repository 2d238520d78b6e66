"""Sign a saved audit report, and check one by scoring its trace again."""

import os
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from trice.audit.files import audit_found, picked
from trice.errors import InputError
from trice.evidence.signing import check_signature, sign, statement
from trice.formats.audit import Audit, Fleet
from trice.formats.base import canonical, sha256
from trice.formats.differences import differences
from trice.formats.files import parse_json, read_bytes, validate, write_atomically
from trice.formats.manifest import Verification

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

KIND = "audit"
PREDICATE_TYPE = "urn:trice:audit:v1"
_SUBJECT = "audit.json"


def signature_path(report: Path) -> Path:
    return report.with_name(f"{report.stem}.dsse.json")


def save_report(report: Audit | Fleet, path: Path, key: Ed25519PrivateKey | None) -> None:
    """The trace is named from the report's folder, so that the two can be moved together."""
    if isinstance(report, Audit) and report.subject:
        file = os.path.relpath(Path(report.subject.file).resolve(), path.resolve().parent)
        subject = report.subject.model_copy(update={"file": file})
        report = report.model_copy(update={"subject": subject})
    data = canonical(report)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, data)
    if key:
        envelope = sign(statement({_SUBJECT: sha256(data)}, PREDICATE_TYPE, {}), key)
        write_atomically(signature_path(path), envelope)
    else:
        signature_path(path).unlink(missing_ok=True)


def verify_audit(path: Path, trusted: str | None) -> Verification:
    data, beside = read_bytes(path), signature_path(path)
    try:
        envelope = read_bytes(beside) if beside.exists() else None
        subjects = {_SUBJECT: sha256(data)}
        signed = check_signature(envelope, beside, subjects, PREDICATE_TYPE, trusted)
        errors = _rescore(validate(Audit, parse_json(data, path), path), path)
    except InputError as error:
        return Verification(ok=False, errors=(str(error),), kind=KIND)
    authentic = bool(signed and signed.authentic and not errors)
    proved = ["The trace is the one that was audited.", "It scores as the report says."]
    not_proved = ["That the trace records a real run, or that the weights are sensible."]
    if authentic:
        proved.append("The key that you gave signed the report.")
    else:
        not_proved.append("Who made it: that needs a signature, and --public-key.")
    return Verification(
        ok=not errors,
        errors=tuple(errors),
        kind=KIND,
        authentic=authentic,
        signed_by=signed and signed.key_id,
        proved=() if errors else tuple(proved),
        not_proved=tuple(not_proved),
    )


def _rescore(report: Audit, path: Path) -> list[str]:
    subject = report.subject
    if subject is None:
        raise InputError(f"{path}: subject: it names no trace to score again")
    places = (path.parent / subject.file, Path(subject.file), path.parent / Path(subject.file).name)
    file = next((place for place in places if os.path.isfile(place)), None)
    if file is None:
        raise InputError(
            f"{path}: its trace, {subject.file}, is not there; put it beside the report"
        )
    found = picked(file, str(subject.number), subject.format, [])
    again = audit_found(found, subject.format, report.settings)
    assert again.subject
    old, new = (r.model_dump(mode="json", exclude={"subject"}) for r in (report, again))
    errors = [
        f"{path}: {place}: is {was}, but the trace gives {now}"
        for place, was, now in islice(differences(old, new, 1e-9), 20)
    ]
    if again.subject.sha256 != subject.sha256:
        errors = [f"{file}: this is not the trace that was audited"]
    if errors and subject.trice_version != version("trice-runner"):
        errors.append(f"{path}: version {subject.trice_version} scored it; check it with that one")
    return errors
