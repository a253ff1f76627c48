"""One timeline: events are folded into a loop's state, which the rules judge now and at each past moment."""
