"""What the command line does for a home, from outside its gateway: the doctor, backups, the service."""

STOP_WITHIN = 20
"""Seconds from a signal to the end of the process, whatever is stuck. A service manager allows more."""
