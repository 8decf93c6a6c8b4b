"""Network plumbing that the channels and the Harness share."""
