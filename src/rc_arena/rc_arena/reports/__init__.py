"""Reports each policy's strengths and weaknesses, from the numbers and from any language model."""
