"""Running a list of specs as one sweep. The command line and the Python API both come here."""
