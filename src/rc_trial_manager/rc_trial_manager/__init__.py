"""The trial's state machine, its journal and its outbox."""
