"""Holds version 1 of the contract. Fields may be added, and never changed or reused."""
