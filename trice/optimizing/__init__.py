"""Have a model shorten a prompt or notes file, and set up the experiment that judges it."""
