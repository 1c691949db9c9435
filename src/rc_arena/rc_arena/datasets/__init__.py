"""Checks the fine-tune track's demonstrations, and keeps them beside the ledger to be served."""
