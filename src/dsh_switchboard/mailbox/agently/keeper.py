"""Run a program, and end it with all that it started once our standard input closes.

That happens however the gateway ends, even by a kill. It runs as a script, on the standard library alone.
"""

import os
import signal
import subprocess
import sys
import threading

CANNOT_START = 127


def _end_all_when_left(child: "subprocess.Popen[bytes]") -> None:
    os.read(sys.stdin.fileno(), 1)
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(child.pid)], capture_output=True, check=False)
    else:
        os.killpg(os.getpid(), signal.SIGKILL)


def _keep(command: list[str]) -> int:
    try:
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    except OSError as error:
        sys.stderr.write(f"{command[0]}: {error.strerror}\n")
        return CANNOT_START
    threading.Thread(target=_end_all_when_left, args=(child,), daemon=True).start()
    return child.wait()


if __name__ == "__main__":
    sys.exit(_keep(sys.argv[1:]))
