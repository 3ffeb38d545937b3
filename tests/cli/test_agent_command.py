"""`collab agent`: registering an agent, and what the reply points out."""

from support import cli


def test_registering_names_a_misspelt_role(ann):
    assert "Did you mean reviewer?" in cli("agent", "register", "@gemini", "--roles", "reveiwer").out


def test_a_further_window_registers_the_agent_that_it_is_a_window_of(ann):
    row = cli("agent", "register", "@claude-2", "-c", "sql", "--as", "@claude-2", "--json").json
    assert (row["name"], row["capabilities"]) == ("@claude", ["sql"])
