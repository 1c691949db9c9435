"""Records rollouts, blurs faces, and uploads the result."""
