"""`verify` of a certificate: its bound is proved again, with no search."""

import math
from dataclasses import replace

from capcalc.basics.errors import ComputationError, InputError
from capcalc.basics.overlap_path import OverlapPath
from capcalc.basics.spelling import number
from capcalc.checks.other_claims import path_faults
from capcalc.checks.records import Record, has_path, path_in, unread_keys
from capcalc.commands.declaration import Command
from capcalc.commands.results import Frozen
from capcalc.commands.verification import Verification
from capcalc.quantities.certificate import Proved, Prover, exact
from capcalc.quantities.proof import ProofQuestion

_SHARPENINGS = (1, 1e-1, 1e-3)
_HOPELESS = 30  # a miss of this many times the accuracy is not the balls' width
_NUMERICAL = ("capacity", "error", "rs", "annealed", "phase")


def _is_lowered(given: OverlapPath, proved: Proved) -> bool:
    return proved.path.q != given.q


def _proved(prover: Prover, path: OverlapPath, claimed: float | None, keeps_overlaps: bool) -> Proved:
    """With ever tighter balls, until the claim follows or clearly does not."""
    load = (
        claimed if claimed and claimed > 0 else float(prover(path, prover.constraint.annealed(math.log(2))).bound or 1)
    )
    for sharpening in _SHARPENINGS:
        proved = prover(path, load, sharpening)
        excess = math.inf if proved.bound is None else float(proved.bound) / claimed - 1 if claimed else -1
        if (
            excess < 0 and not (keeps_overlaps and _is_lowered(path, proved))
        ) or math.inf > excess > _HOPELESS * sharpening * prover.tol:
            break
    return proved


def reproved(record: Record, command: Command, question: ProofQuestion) -> Verification:
    if not has_path(record):
        raise InputError(
            "the certificate has no path: save it with --format json or jsonl, and without --columns", "path"
        )
    prover, path = (
        Prover(question.constraint, question.settings.tol),
        path_in(record, question.constraint.ratio(), True),
    )
    claimed = None if record.get("proved_bound") is None else number(record["proved_bound"], "proved_bound")
    # Fields that were only suggested for the given overlaps are free to lower them.
    keeps_overlaps = (record.get("path") or record).get("a") is not None
    result = Verification(
        inputs=Frozen({"checked": record.get("command", "prove")}),
        claimed=math.nan if claimed is None else claimed,
        steps=path.steps,
    )
    try:
        proved = _proved(prover, path, claimed, keeps_overlaps)
    except ComputationError as error:
        return replace(result, status="check-failed", value_check="not-checked", message=f"nothing is proved: {error}")
    bound = math.nan if proved.bound is None else math.nextafter(float(proved.bound), math.inf)
    if keeps_overlaps and _is_lowered(path, proved):
        faults, bound = ["an overlap q is not shown to be at most rho(a), so the path proves nothing"], math.nan
    elif proved.bound is None:
        faults = ["the enclosure is too wide to prove any bound"]
    else:
        # One step down, since a decimal with more digits than a float holds was read as the nearest one.
        follows = claimed is None or exact(math.nextafter(claimed, 0)) >= proved.bound
        faults = [f"the path proves only {bound!r}, not the claimed {claimed!r}"] * (not follows)
    others = path_faults(record, path, question.settings.most_steps)
    if record.get("statement") is not None and (claimed is None or record["statement"] != prover.statement(claimed)):
        others.append("the statement is not that of this set and this bound")
    if record.get("guarantee") not in (None, "upper-bound"):
        others.append("only an upper bound is proved")
    unchecked = [name for name in (*_NUMERICAL, *unread_keys(record, command)) if record.get(name) is not None]
    # The sentence names the set as it was read, so that no default or rounding of an input goes unseen.
    notes = faults + others or [f"Proved: {prover.statement(bound if claimed is None else claimed)}"]
    return replace(
        result,
        value_at_path=bound,
        error=0.0,
        value_check="fail" if faults else "not-claimed" if claimed is None else "pass",
        headline_check="fail" if faults or others else "not-claimed" if claimed is None else "pass",
        first_order_check="not-claimed",
        status="check-failed" if faults or others else "ok",
        message="; ".join(notes + [f"not checked: {', '.join(map(str, unchecked))}"] * bool(unchecked)),
    )
