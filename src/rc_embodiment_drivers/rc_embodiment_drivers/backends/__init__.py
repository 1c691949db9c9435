"""One small module for each way of reaching a real robot."""
