"""What a `- [ ] line` under `## Tasks` means as a task."""

import re

from collab.format import statuses
from collab.format.body import Criterion
from collab.format.document import ChecklistTask
from collab.format.text import unescape

_CHECKBOX_LINE = r"\s*[-*+]\s+\[([ xX]?)\]\s+(\S.*)"


def checklist_values(block: ChecklistTask) -> dict[str, object]:
    """Read the first line as the title, further checkboxes as criteria, and other lines as the description."""
    lines = [unescape(line.removesuffix("\r")) for line in block.raw.decode().split("\n")]
    matches = (re.fullmatch(_CHECKBOX_LINE, line) for line in lines)
    boxes = [Criterion(box[2], bool(box[1].strip())) for box in matches if box]
    title, done = boxes[0] if boxes else Criterion("")
    description = "\n".join(
        re.sub(r"^(?: {1,2}|\t)", "", line) for line in lines if not re.fullmatch(_CHECKBOX_LINE, line)
    )
    return {
        "title": title,
        "status": statuses.DONE if done else statuses.TODO,
        "description": description,
        "criteria": boxes[1:],
    }
