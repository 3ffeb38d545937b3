"""Requirements documents in the shapes that people write."""

from textwrap import dedent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from collab.importers.requirements.reading import read_outline
from collab.operations.plans.dependencies import resolve_dependencies


def read(text):
    return read_outline(dedent(text), "PRD.md")


def shape(text):
    """Each phase's items, with an x in front of those that are done."""
    return {stage.title: ["x " * item.done + item.title for item in stage.items] for stage in read(text).phases}


def texts(criteria):
    return ["x " * done + text for text, done in criteria]


PRD = """
    # Notes app

    A place for notes. Phase 1 is the one that matters.

    ## Table of Contents

    1. [Phase 1: Basics](#phase-1)
    2. [Phase 2: Sharing](#phase-2)

    ## Goals

    - Be fast

    ## Non-goals

    - [ ] A mobile app

    ## Phase 1: Basics

    The least that is of use.

    - [x] Set up the **repository**
    - [ ] Store notes in
      SQLite
      - survive a restart
      - keep `created_at`
    - [ ] Search

    ```sh
    - [ ] not a task
    ```

    <!-- - [ ] nor this -->

    ### Out of scope

    - [ ] Tags

    ## Phase 2: Sharing

    - Share by link
    - Revoke a link
    """


def test_phases_items_and_ticks_are_read_and_the_rest_is_not():
    assert shape(PRD) == {
        "Phase 1: Basics": ["x Set up the repository", "Store notes in SQLite", "Search"],
        "Phase 2: Sharing": ["Share by link", "Revoke a link"],
    }
    outline = read(PRD)
    assert outline.title == "Notes app"
    assert texts(outline.phases[0].items[1].criteria) == ["survive a restart", "keep `created_at`"]
    assert outline.phases[0].description.startswith("The least that is of use.")


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("- ", "* "),
        lambda text: text.replace("- ", "• "),
        lambda text: text.replace("[x]", "[X]").replace("[ ]", "[]"),
        lambda text: text.replace("- [x]", "☒").replace("- [ ] Search", "☐ Search"),
        lambda text: text.replace("## ", "##\xa0"),
        lambda text: text.replace("\n## ", "\n##"),
        lambda text: text.replace("\n  -", "\n\t-"),
        lambda text: text.replace("\n", "  \n"),
        lambda text: text.replace("\n\n", "\n"),
        lambda text: "---\ntitle: x\n---\n" + text.strip(),
        lambda text: text.replace("## Phase 1: Basics", "## 🚀 3. **Phase 1: Basics** ##"),
        lambda text: text.replace("## Phase 2: Sharing", "Phase 2: Sharing\n---"),
    ],
)
def test_a_document_reads_the_same_however_it_was_saved(saved):
    assert shape(saved(dedent(PRD))) == shape(PRD)


def test_captions_group_items_and_deliverables_are_criteria_of_the_phase():
    (stage,) = read("""
        # Shop
        ## 4. Implementation phases
        ### Phase 1: Foundation (2 weeks)
        **Goal:** something that runs

        **Database**
        - Design the schema
        - **Duration:** 3 days

        **Risks:**
        - Nobody knows SQL

        **Deliverables:**
        - A schema diagram
        ## 5. Security
        - Hash passwords
        """).phases
    assert [(item.section, item.title) for item in stage.items] == [("Database", "Design the schema")]
    assert texts(stage.criteria) == ["A schema diagram"]
    assert "Nobody knows SQL" in stage.description


def test_a_caption_needs_no_blank_line_before_it():
    (stage,) = read("""
        ## Phase 1
        **Goal:** something that runs
        **Tasks:**
        - Design the schema
        **Exit criteria:**
        - It migrates
        """).phases
    assert [item.title for item in stage.items] == ["Design the schema"]
    assert texts(stage.criteria) == ["It migrates"]


def test_task_headings_bring_their_criteria_dependencies_and_priority():
    (stage,) = read("""
        # API
        ## Milestone 1 — Accounts
        ### Task 1.1: Sign up ✅
        - [x] by email
        ### Task 1.2: Log in
        Sessions last a day.

        - **Priority:** High
        - **Depends on:** 1.1

        **Acceptance criteria**
        - [x] a wrong password is refused
        - [ ] five failures lock the account
        ### Reset a password
        By a link that expires.
        """).phases
    first, second, third = stage.items
    assert (first.done, second.done, third.title) == (True, False, "Reset a password")
    assert (second.priority, second.after, second.label) == ("high", ["1.1"], "Task 1.2")
    assert texts(second.criteria) == ["x a wrong password is refused", "five failures lock the account"]
    assert second.description.startswith("Sessions last a day.")


def test_tables_of_tasks_are_read_by_their_columns():
    (stage,) = read("""
        ## Sprint 1
        | ID | Task | Status | Depends on | Effort |
        |----|------|--------|------------|--------|
        | T1 | Schema | ✅ Done | - | 1 day |
        | T2 | Queries | Not done | T1 | 2 days |
        | T3 | Caching | Cancelled | | |
        | T4 | Backups |

        | Metric | Target |
        |--------|--------|
        | Load | 2 s |
        """).phases
    assert [(item.label, item.title, item.done) for item in stage.items] == [
        ("T1", "Schema", True),
        ("T2", "Queries", False),
        ("T4", "Backups", False),
    ]
    assert stage.items[1].after == ["T1"]
    assert "Effort: 2 days" in stage.items[1].description


@pytest.mark.parametrize(
    "text",
    [
        "# X\n## Roadmap\n- Phase 1\n  - a\n- Phase 2\n  - b",
        "# X\n## Plan\n**Phase 1**\n- a\n\n**Phase 2**\n- b",
        "# X\nPhase 1:\n- a\n\nPhase 2:\n- b",
        "# Phase 1\n- a\n# Phase 2\n- b",
        "# X\n## When\n| Phase | Task |\n|-|-|\n| 1 | a |\n| 2 | b |",
        "# X\n## Summary\n| Phase | Weeks |\n|-|-|\n| 1 | 2 |\n## Phase 1\n- a\n## Phase 2\n- b",
        "# X\n## Summary\n### Phase 1\n- a\n## Details\n### Phase 1\n- a\n### Phase 2\n- b",
    ],
)
def test_phases_may_be_bullets_bold_lines_or_rows(text):
    assert shape(text) == {"Phase 1": ["a"], "Phase 2": ["b"]}


def test_criteria_that_stand_in_a_chapter_of_their_own_go_to_their_phase():
    first, second = read("""
        # X
        ## Phase 1: Core
        - Build it
        ## Phase 2: More
        ## Success criteria by phase
        ### Phase 1 Success:
        - [ ] It runs
        """).phases
    assert (texts(first.criteria), len(first.items), second.items) == (["It runs"], 1, [])


def test_roadmaps_are_interleaved_by_release_and_other_checklists_follow():
    assert list(
        shape("""
            # Tool
            ## Before we begin
            - [ ] Get a domain
            ## Roadmap
            ### 🔴 P0: For the beta
            - a
            ### P1: For 1.0
            - b
            ## Editor
            ### Undo
            - [ ] c
            ## Glossary
            - [ ] d
            ## 9. Release checklist
            ### 9.1 Beta release — 🎯 NEXT
            - [ ] e
            ### 9.2 1.0 Release
            - [ ] f
            """)
    ) == ["Before we begin", "P0: For the beta", "Beta release", "P1: For 1.0", "1.0 Release", "Editor"]


def test_signs_of_progress():
    assert shape("""
        ## Phase 1 ✅ COMPLETE
        - a
        ## Phase 2 (in progress)
        1. ✅ b
        2. ~~c~~ ✅ Done
        3. ~~called off~~
        4. d (done)
        5. Mark a note as done
        6. Show a ✅ beside finished notes
        7. Status filter: done
        ## Phase 3 ✅
        - [ ] e
        - [-] called off
        """) == {
        "Phase 1": ["x a"],
        "Phase 2": [
            "x b",
            "x c",
            "x d",
            "Mark a note as done",
            "Show a ✅ beside finished notes",
            "Status filter: done",
        ],
        "Phase 3": ["e"],
    }


def test_work_that_only_sounds_like_background_is_kept():
    assert shape("""
        ## Phase 1
        ### Notes
        - [ ] Create a note
        ### Approvals
        - [ ] Approve an expense
        ### Search criteria
        - [ ] Filter by date
        ## Phase 2
        ### Order status
        - Track a parcel
        - Notes: create, edit and delete
        """) == {
        "Phase 1": ["Create a note", "Approve an expense", "Filter by date"],
        "Phase 2": ["Track a parcel"],
    }


def test_checklists_without_phases_make_a_phase_for_each_chapter():
    assert shape("# X\n- [ ] a\n## Backend\n- [x] b\n- prose\n## Stack\n- Python") == {
        "Tasks": ["a"],
        "Backend": ["x b"],
    }


def test_a_document_without_structure_gets_six_standard_phases():
    outline = read("# X\nBuild a shop.\n## Features\n- A cart\n## Acceptance criteria\n- [ ] One can pay")
    assert [len(stage.items) for stage in outline.phases] == [0] * 6
    assert "PRD.md" in outline.phases[0].description
    assert texts(outline.phases[-1].criteria) == ["One can pay"]


_PIECES = [
    *("# ", "## ", "### ", "- ", "  - ", "- [ ] ", "- [x] ", "1. ", "> ", "**", "~~", "`", "```", "|", "|-|-|", ":"),
    *("Phase 1", "Phase 2", "Roadmap", "Task", "Task 1", "Acceptance criteria", "Depends on: ", "✅", "v1.0", "a"),
    *("\n", "\n", "\n", "\n\n", "---", "| Phase | Task |\n|-|-|\n", "Deliverables"),
]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(_PIECES), max_size=40).map("".join))
def test_any_text_gives_phases_and_items_that_have_titles(text):
    stages = read_outline(text).phases
    assert stages
    assert all(each.title.strip() for stage in stages for each in (stage, *stage.items))


def test_a_status_line_is_no_caption_and_check_marks_on_criteria_are_decoration():
    first, second = read("""
        ## Phase 1
        **Status:** ✅ Complete
        - a
        ## Phase 2
        **Status: Pending**

        - Table of contents
          - ✓ it links to headings
        - Out of scope: printing

        **Success criteria:**
        - ✅ It is fast
        """).phases
    assert [(item.title, item.done) for item in (*first.items, *second.items)] == [
        ("a", True),
        ("Table of contents", False),
    ]
    assert texts((*second.items[0].criteria, *second.criteria)) == ["it links to headings", "It is fast"]


def test_chapters_that_only_speak_of_the_phases_add_no_work_and_are_named():
    text = "# X\n## Phase 1\n- a\n## Timeline\n### Week 1\n- Begin\n## Risks\n### Phase 1\n- It may be late"
    assert shape(text) == {"Phase 1": ["a"]}
    assert read(text).notes == ["Not read as work: Timeline, Risks."]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# X\n## Milestones\n1. Accounts\n2. Billing", {"Accounts": [], "Billing": []}),
        ("# Roadmap\n## Now\n- a\n## Later\n- b", {"Now": ["a"], "Later": ["b"]}),
        ("# X\n## MVP\n- a\n## v1.1\n- b\n## Changelog\n### v0.1\n- c", {"MVP": ["a"], "v1.1": ["b"]}),
        ("# Phase 1: Core\n## Server\n- a\n## Client\n- b", {"Phase 1: Core": ["a", "b"]}),
        ("# X\n## Week 1\n- a\n## Week 2\n- b", {"Week 1": ["a"], "Week 2": ["b"]}),
        ("# X\n## 第一阶段：基础\n- 登录", {"第一阶段：基础": ["登录"]}),
    ],
)
def test_phases_under_other_names(text, expected):
    assert shape(text) == expected


def test_the_chapters_of_an_implementation_plan_are_not_its_phases():
    assert len(shape("# Implementation plan\n## Principles\n- Be quick\n## Storage\n- One file")) == 6


def test_a_story_that_lists_numbered_tasks_is_their_section_and_file_names_keep_their_underscores():
    (stage,) = read("## Phase 1\n### User Story 1\n- [ ] T001 Write src/__init__.py\n- [ ] T002 Test it").phases
    assert [(item.section, item.title) for item in stage.items] == [
        ("User Story 1", "T001 Write src/__init__.py"),
        ("User Story 1", "T002 Test it"),
    ]


CALLED_OFF = """
    ## Phase 1: Base

    ### ~~Dashboard~~
    - [ ] Charts

    ### Admin
    **Status:** Cancelled
    - [ ] Users page

    ### Site
    - [ ] Use ~~MySQL~~ Postgres
    - [ ] T3: ~~Blog~~
    - [ ] Keep `~~these~~`

    ## ~~Phase 2: Mobile~~
    - [ ] iOS app

    ## Phase 3: Sync
    - Status: Dropped
    - [ ] Sync engine

    ## ~~Phase 4: Launch~~ ✅
    ### ~~Task 4.1: Party~~
    Cake.
    ### Task 4.2: Press
    Write.
"""


def test_what_is_struck_out_or_cancelled_is_no_work_at_any_level():
    assert shape(CALLED_OFF) == {
        "Phase 1: Base": ["Use Postgres", "Keep `~~these~~`"],
        "Phase 4: Launch": ["x Task 4.2: Press"],
    }
    assert read(CALLED_OFF).notes == [
        "Left out, as the document cancels them: Phase 2: Mobile, Phase 3: Sync, Dashboard, Admin, Task 4.1: Party."
    ]


def test_the_status_of_a_subheading_is_not_that_of_its_phase():
    text = "## Phase 1\n### Backend\n- Status: Done\n- Tables\n### Frontend\n- Editor\n"

    assert shape(text) == {"Phase 1": ["x Tables", "Editor"]}


@pytest.mark.parametrize(
    ("typed", "title"),
    [
        ("Writer — depends on Parser", "Writer"),
        ("Writer. Depends on: Parser.", "Writer"),
        ("Writer (depends on: Parser) (2d)", "Writer (2d)"),
        ("Writer (priority: high) (blocked by #1)", "Writer"),
        ("Writer - depends on step 1", "Writer"),
    ],
)
def test_a_dependency_may_stand_in_the_title(typed, title):
    stages = read(f"## Phase 1\n1. Lexer\n## Phase 2\n1. Parser\n2. {typed}\n").phases

    assert stages[1].items[1].title == title
    assert resolve_dependencies(stages, []) == [[], [], [1]]


@pytest.mark.parametrize(
    "typed",
    [
        "- [ ] Build [it](docs/spec.md)",
        "- [ ] Build it\n  - matches [the spec](docs/spec.md)",
        "### Task 1: Build it\n- [ ] matches [the spec](docs/spec.md)",
        "| Task | Notes |\n|---|---|\n| Build it | [spec](docs/spec.md) |",
    ],
)
def test_no_link_is_lost(typed):
    assert read(f"## Phase 1\n{typed}\n").phases[0].items[0].description.count("docs/spec.md") == 1


@pytest.mark.parametrize("values", ["cancelled | paid", "`done`/`open`", "rejected or accepted", "done, open, late"])
def test_a_choice_of_statuses_says_nothing_of_its_section(values):
    assert shape(f"## Phase 1\n- Orders table\n- status: {values}\n") == {"Phase 1": ["Orders table"]}
