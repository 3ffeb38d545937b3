# Copy to .github/workflows/ledger.yml, and set the repository variable COLLAB_SOURCE to where you got
# Collab: git+https://... with a tag or commit, or the path of a wheel. Collab is not on PyPI.
# If the ledger is on its own branch, commit this file there: a push runs only the workflows of the pushed branch.
name: Ledger

on:
  pull_request:
  push:
    branches: [main, collab-ledger]

permissions:
  contents: read

jobs:
  validate:
    runs-on: ubuntu-latest
    env:
      # The base of a pull request, or the ledger's own branch before a push.
      BASE: >-
        ${{ github.event.pull_request.base.sha
        || (github.ref_name == 'collab-ledger' && !github.event.created && !github.event.forced && github.event.before)
        || '' }}
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0 # For the base, and for the ledger's own branch.
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install Collab
        env:
          SOURCE: ${{ vars.COLLAB_SOURCE }}
        run: pip install "${SOURCE:?Set the repository variable COLLAB_SOURCE}"
      # A code branch has no file to compare if the ledger is on its own branch.
      - name: Validate
        run: |
          if [ -n "$BASE" ] && [ -f COLLAB.md ]; then
            collab validate --base "$BASE" --format github
          else
            collab validate --format github
          fi
      - name: Summarise the changes
        run: |
          if [ -n "$BASE" ] && [ -f COLLAB.md ]; then
            collab diff "$BASE" --format markdown >> "$GITHUB_STEP_SUMMARY"
          fi
