"""Keep one organisation from carrying a policy, and find sites whose scores cannot be right."""
