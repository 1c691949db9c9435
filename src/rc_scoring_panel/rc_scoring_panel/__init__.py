"""Shows the operator the site's state and the next step, in rqt or in a window of its own."""
