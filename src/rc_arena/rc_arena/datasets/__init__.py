"""The demonstrations of the fine-tune track: checked, kept beside the ledger, and served."""
