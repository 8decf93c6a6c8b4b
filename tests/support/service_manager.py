"""Stands in for systemctl, loginctl, launchctl and schtasks: it reads the definition, and runs what it says.

Called as: service_manager.py STATE_FOLDER PROGRAM ARGUMENT...
"""

import os
import plistlib
import re
import shlex
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import psutil

state, program, arguments = Path(sys.argv[1]), sys.argv[2], sys.argv[3:]
pid_file = state / "pid"


def job():
    try:
        process = psutil.Process(int(pid_file.read_text()))
        return process if process.status() != psutil.STATUS_ZOMBIE else None
    except (FileNotFoundError, psutil.Error):
        return None


def start(command, environment):
    if not job():
        nowhere = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        bare = {"HOME": os.environ["HOME"], "PATH": "/usr/bin:/bin"}
        started = subprocess.Popen(
            command, env=bare | environment, cwd="/", start_new_session=True, **nowhere
        )
        pid_file.write_text(str(started.pid))


def end(how):
    if process := job():
        how(process)
        while job():
            psutil.wait_procs([process], 0.02)


def start_unit(name):
    unit = Path(os.environ["HOME"], ".config/systemd/user", name).read_text().replace("%%", "%")
    (command,) = re.findall(r"^ExecStart=(.*)", unit, re.MULTILINE)
    variables = (shlex.split(each)[0] for each in re.findall(r"^Environment=(.*)", unit, re.MULTILINE))
    start(shlex.split(command.replace("$$", "$")), dict(each.split("=", 1) for each in variables))


def start_task():
    action = ElementTree.parse(state / "task.xml").find(".//{*}Exec")
    start(shlex.split(" ".join(part.text for part in action)), {})


with (state / "calls").open("a") as calls:
    print(program, *arguments, file=calls)
match [program, *arguments]:
    case ["systemctl", "--user", "start", name]:
        start_unit(name)
    case ["systemctl", "--user", "stop", _] | ["launchctl", "bootout", _]:
        end(psutil.Process.terminate)
    case ["loginctl", *_]:
        sys.exit("Could not enable linger: Access denied")
    case ["launchctl", "print", _]:
        sys.exit(0 if job() else 113)
    case ["launchctl", "bootstrap", _, file]:
        described = plistlib.loads(Path(file).read_bytes())
        start(described["ProgramArguments"], described["EnvironmentVariables"])
    case ["schtasks", "/Create", "/TN", _, "/XML", file, "/F"]:
        (state / "task.xml").write_bytes(Path(file).read_bytes())
    case ["schtasks", "/Run", "/TN", _]:
        start_task()
    case ["schtasks", "/End", "/TN", _]:
        end(psutil.Process.kill)
    case ["systemctl", "--user", "daemon-reload" | "enable" | "disable", *_]:
        pass
    case ["launchctl", "enable", _] | ["schtasks", "/Change" | "/Delete", "/TN", _, _]:
        pass
    case unknown:
        sys.exit(f"unknown command: {unknown}")
