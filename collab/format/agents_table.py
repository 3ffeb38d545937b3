"""The table under `## Agents`."""

from itertools import chain, repeat
from typing import NamedTuple

from collab.format import values as v
from collab.format.record import Block, Fault
from collab.text.markdown import table_cells

AGENT_TYPE = v.choice("human", "bot", also={"person": "human", "agent": "bot", "ai": "bot"})
AGENT_STATUS = v.choice("working", "idle", "offline")

_COLUMNS = {
    "name": "Agent",
    "type": "Type",
    "roles": "Roles",
    "capabilities": "Capabilities",
    "status": "Status",
}
_CODECS = {
    "name": v.NAME,
    "type": AGENT_TYPE,
    "roles": v.WORDS,
    "capabilities": v.WORDS,
    "status": AGENT_STATUS,
}
_NAME_BY_TITLE = {title.lower(): name for name, title in _COLUMNS.items()} | {"name": "name", "role": "roles"}


class Agent(NamedTuple):
    """One row of the table. `status` is only what somebody stated. What the agent is really doing is derived."""

    name: str
    type: str = "bot"
    roles: tuple[str, ...] = ()
    capabilities: tuple[str, ...] = ()
    status: str = "idle"


class AgentsTable(Block):
    """The Agents section. Its columns may come in any order, and unknown ones are kept."""

    def __init__(self, raw: bytes) -> None:
        super().__init__(raw)
        self.agents: dict[str, Agent] = {}
        self.faults: list[Fault] = []
        self._lines = raw.decode().split("\n")
        self._rows: dict[str, int] = {}
        self._columns: list[str] = []
        self._table_lines: list[int] = []
        for number, line in enumerate(self._lines):
            if "|" not in line:
                continue
            cells = table_cells(line)
            if self._columns:
                self._table_lines.append(number)
                if line.strip("|-: \t\r"):
                    self._read_row(number, cells)
            elif "name" in (columns := [_NAME_BY_TITLE.get(v.word(cell), "") for cell in cells]):
                self._columns, self._table_lines = columns, [number]

    def _read_row(self, number: int, cells: list[str]) -> None:
        found = {}
        for name, cell in zip(self._columns, cells, strict=False):
            if name and cell.strip(" -"):
                try:
                    found[name] = _CODECS[name].read(cell.strip())
                except ValueError as error:
                    message = f"an agent's {name} cannot be {cell.strip()[:60]!r}"
                    self.faults.append(Fault(number, "bad-agent", message, f"write {error}"))
                    return
        if not found.get("name"):
            return
        agent = Agent(**found)
        if self.agents.setdefault(agent.name, agent) != agent:
            self.faults.append(Fault(number, "duplicate-agent", f"{agent.name} is listed twice", "keep one row"))
        self._rows.setdefault(agent.name, number)

    @property
    def is_only_table(self) -> bool:
        """Whether the section has no text besides its heading and its table."""
        return all(line[:1] in b"|#" for line in self.raw.splitlines())

    def with_agent(self, agent: Agent) -> "AgentsTable":
        """Return the section with the agent's row added or updated. A column is added only if it is needed."""
        if not self._columns:
            table = "\n\n| Agent | Type | Roles | Capabilities |\n| --- | --- | --- | --- |"
            return AgentsTable(self.raw + self._with_own_line_ends(table)).with_agent(agent)
        lines, columns = [line.removesuffix("\r") for line in self._lines], list(self._columns)
        for name, default in Agent._field_defaults.items():
            if name not in columns and getattr(agent, name) != default:
                new_cells = chain([f" {_COLUMNS[name]} ", " --- "], repeat(" "))
                for number, cell in zip(self._table_lines, new_cells, strict=False):
                    lines[number] = _row([*_padded(lines[number], len(columns)), cell])
                columns.append(name)
        number = self._rows.get(agent.name, self._table_lines[-1] + 1)
        before = self.agents.get(agent.name)
        cells = _padded(lines[number] if before else "", len(columns))
        for place, name in enumerate(columns):
            if name and (before is None or getattr(before, name) != getattr(agent, name)):
                cells[place] = f" {_CODECS[name].write(getattr(agent, name))} ".replace("  ", " ")
        if before:
            lines[number] = _row(cells)
        else:
            lines.insert(number, _row(cells))
        return AgentsTable(self._with_own_line_ends("\n".join(lines)))

    def without(self, name: str) -> "AgentsTable":
        kept = [line for number, line in enumerate(self._lines) if number != self._rows.get(name)]
        return AgentsTable("\n".join(kept).rstrip("\r").encode())

    def _with_own_line_ends(self, text: str) -> bytes:
        return (text.replace("\n", "\r\n") if b"\r\n" in self.raw else text).encode()


def _padded(line: str, count: int) -> list[str]:
    cells = table_cells(line) if line else []
    return cells + [" "] * (count - len(cells))


def _row(cells: list[str]) -> str:
    return f"|{'|'.join(cells)}|"
