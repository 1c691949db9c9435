"""Sums a lab's trials up: the verdict, each policy by task, and why it fails.

`colosseum report` and the pages both show this. Only `from_ledger` needs a ledger's libraries.
"""
