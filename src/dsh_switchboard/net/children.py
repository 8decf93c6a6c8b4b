"""Child processes are out of reach of the terminal's Ctrl-C: the gateway ends them when it is ready to."""

import subprocess
import sys

# For `creationflags`. Elsewhere, `start_new_session` does it.
if sys.platform == "win32":
    DETACHED = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
else:
    DETACHED = 0
