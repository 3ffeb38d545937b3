"""Adding and ticking acceptance criteria."""

from collections.abc import Sequence

from collab.errors import Invalid, Refused
from collab.format.body import Criterion
from collab.format.caller_values import accept
from collab.format.record import Record
from collab.model.phrases import headline, listed

Picks = str | int | Sequence[str | int]
"""Names criteria: by number from 1, by their text or a part of it that is unique, or with `all`."""


def with_added_criteria(criteria: Sequence[Criterion], added: str | Sequence[str | Criterion]) -> tuple[Criterion, ...]:
    """Return the criteria, followed by those of `added` that are not among them yet."""
    known = {each.text for each in criteria}
    return (*criteria, *(each for each in accept(Record, {"criteria": added})["criteria"] if each.text not in known))


def with_ticks(
    record: Record, criteria: Sequence[Criterion], check: Picks = (), uncheck: Picks = ()
) -> list[Criterion]:
    """Return the criteria with those in `check` ticked and those in `uncheck` unticked."""
    result = list(criteria)
    for picks, done in ((check, True), (uncheck, False)):
        for pick in [picks] if isinstance(picks, str | int) else picks:
            for position in _positions(record, result, str(pick).strip()):
                result[position] = result[position]._replace(done=done)
    return result


def require_ticked(record: Record, criteria: Sequence[Criterion], hint: str) -> None:
    """Raise Refused if any of the criteria is not ticked. The message names them."""
    if missing := [f"{number} ({headline(text, 50)})" for number, (text, done) in enumerate(criteria, 1) if not done]:
        raise Refused("criteria-unmet", f"{record.id} has criteria that are not ticked: {listed(missing, 5)}", hint)


def _positions(record: Record, criteria: Sequence[Criterion], pick: str) -> Sequence[int]:
    """Return the positions of the criteria that `pick` names. Raises Invalid if it is unknown or ambiguous."""
    if pick.lower() == "all":
        return range(len(criteria))
    numbers = pick.replace(",", " ").split()
    texts = [criterion.text.casefold() for criterion in criteria]
    if numbers and all(each.isdecimal() and len(each) < 9 for each in numbers):
        if all(1 <= int(each) <= len(criteria) for each in numbers):
            return [int(each) - 1 for each in numbers]
    elif pick.casefold() in texts:
        return [texts.index(pick.casefold())]
    elif any(map(str.isalpha, pick)):  # `1-2`, `#2` and `-1` are meant as numbers, whichever criterion contains them.
        found = [position for position, text in enumerate(texts) if pick.casefold() in text]
        if len(found) == 1:
            return found
    hint = f"give a number from 1 to {len(criteria)}, or all" if criteria else "it has no criteria"
    raise Invalid("unknown-criterion", f"{pick[:60]!r} is not one criterion of {record.id}", hint)
