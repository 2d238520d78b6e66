"""The meter outside an experiment: `trice proxy`, its server, and `trice.capture()`."""
