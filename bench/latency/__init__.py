"""How long an observation takes to become a command."""
