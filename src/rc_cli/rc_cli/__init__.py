"""The colosseum command, and the description of which processes make a site."""
