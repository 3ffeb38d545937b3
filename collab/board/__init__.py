"""The web board without its server: what each page shows (`pages.page`), and what it can do (`actions.act`)."""
