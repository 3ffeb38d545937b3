# A script written for Tick: each of its commands that Collab stands in for, with each flag.
# `expect TEXT` checks the output of the command before it.

tick init -n Shop
tick init --name Shop --force
tick agent register @alice -t human -r owner,developer -s working
tick agent register @bot --type bot --roles engineer,refactoring --status idle
tick agent register @carol
tick agent list -s idle -t bot -v
expect @bot
tick agent list --status idle --type human --verbose
expect @carol

tick add "Build auth" -p high -t backend,security -a @bot -d "With tokens" --estimated-hours 8
expect TASK-001
tick add "Write docs" --priority low --tags docs --description "For users" --depends-on TASK-001 --no-commit
tick add "Pick a database" --assigned-to @alice --blocks TASK-001 --commit
tick add "Scratch"
tick status

tick list
expect "Build auth"
tick list -s todo -p high -a @bot -t backend -f ids
expect TASK-001
tick list --status todo --priority low --tag docs --format oneline --no-group --no-color
expect TASK-002
tick list -b -f compact
expect TASK-002
tick list --blocked --assigned-to @bot --format wide
tick list --format table
tick list --json
expect '"id": "TASK-004"'

tick claim
expect TASK-004
tick claim TASK-003 @alice --commit
tick list -c @alice -f ids
expect TASK-003
tick list --claimed-by @alice
tick comment TASK-003 @alice -n "Postgres" --no-commit
tick comment TASK-003 @alice --note "Version 17" --commit
tick release TASK-003 @alice --commit
tick claim TASK-003 @alice
tick done TASK-003 @alice --skip-workflow --commit
expect TASK-001
tick claim TASK-001 @bot
tick done @bot --no-commit
tick reopen TASK-001 @bot -n "Tokens expire too soon" --commit
tick list -s reopened -f ids
expect TASK-001
tick done TASK-001 @bot
tick reopen TASK-001 @bot --note "Again" --status reopened
tick done TASK-001 @bot
tick reopen TASK-001 @bot -s in_progress
tick done TASK-001 @bot

tick edit TASK-002 @alice -p urgent --title "Write the docs" -d "All of them" -a @bot -t docs,web -n "Wider" --commit
tick edit TASK-002 @alice --priority low --description "" --assigned-to "" --tags "" --depends-on "" --note "Narrower"
tick edit TASK-002 @alice --blocks TASK-004 --estimated-hours 2 --actual-hours 1.5 --due-date 2027-03-31
tick edit TASK-002 @alice --blocks "" --estimated-hours "" --due-date ""
tick edit TASK-002 @alice -s blocked -n "Waits for a screenshot"
tick edit TASK-002 @alice --status todo
tick edit TASK-002 @bot -s in_progress
tick edit TASK-002 @bot -s review
tick edit TASK-004 @alice -s blocked
tick edit TASK-004 @alice -s backlog
tick edit TASK-004 @alice -s todo
tick claim TASK-004 @bot
tick release TASK-004 @bot

tick graph --show-done
tick graph -f ascii
tick graph --format mermaid --show-done
expect TASK-003
tick validate
tick validate -v
tick validate --verbose
tick repair --dry-run
tick repair -f
tick repair --force

printf -- '- title: From a list\n  priority: high\n  tags: [a, b]\n' > tasks.yaml
tick import tasks.yaml --dry-run
tick import tasks.yaml --commit
printf -- '- title: From a pipe\n' > piped.yaml
tick import - --no-commit < piped.yaml
tick import < piped.yaml
tick list
expect "From a pipe"

tick add "A slip"
tick undo --dry-run
tick undo -l
tick undo --list
tick undo
tick add "Another slip"
tick undo -f
tick add "A third slip"
tick undo --backup
tick add "A fourth slip"
tick undo -b --force
tick delete TASK-004 --commit
tick delete TASK-005 -f
tick delete TASK-006 --force --no-commit

tick archive --dry-run
tick archive -b 30d -s done --no-commit
tick archive --before 2999-01-01 --status done --commit
tick archived -l 5
expect TASK-003
tick archived --limit 5
tick broadcast @alice "Freeze at five" --commit

tick add "Ship"
tick sync -m "Plan the release"
tick sync --init
tick sync --push --remote origin --branch main --message "Publish"
tick sync --pull
tick --version
tick -V
tick -h
