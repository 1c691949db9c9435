"""Each policy's strengths and weaknesses: from the numbers, and from a model where one is given."""
