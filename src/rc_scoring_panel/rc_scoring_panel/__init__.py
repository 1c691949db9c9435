"""The operator's rqt plugin."""
