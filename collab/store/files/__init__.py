"""Reading, locking, replacing and watching files that other programs may be using."""
