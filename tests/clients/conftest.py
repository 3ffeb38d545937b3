"""The tests with real clients are left out unless those are installed."""

import os

# `make test-clients` installs the real clients, and says where they are.
collect_ignore = [] if os.environ.get("REAL_CLIENTS") else ["real"]
