import logging.handlers

from typer.testing import CliRunner

from dsh_switchboard.cli import app
from dsh_switchboard.store.logbook import OLDER_FILES, Logbook


def test_following_misses_and_repeats_nothing_as_the_log_rotates(tmp_path):
    handler = logging.handlers.RotatingFileHandler(tmp_path / "log", "a", 100, OLDER_FILES, "utf-8")
    logbook, written, seen = Logbook(tmp_path / "log"), [f"line {number}" for number in range(200)], []
    for number, line in enumerate(written, 1):
        handler.emit(logging.makeLogRecord({"msg": line}))
        if number % 20 == 0:
            seen += logbook.last(1000, bool)
    handler.close()
    assert seen == written
    assert Logbook(tmp_path / "log").last(25, bool) == written[-25:]


def test_a_line_is_shown_only_once_it_is_whole(tmp_path):
    logbook = Logbook(log := tmp_path / "log")
    log.write_bytes("一\n二".encode()[:-1])
    assert logbook.last(5, bool) == ["一"]
    log.write_bytes("一\n二\n".encode())
    assert logbook.last(5, bool) == ["二"]


def test_the_command_filters_and_counts(tmp_path):
    (tmp_path / "logs").mkdir()
    lines = ["d t WARNING old", "d t INFO Channel tg \x1b[2J", "d t ERROR new", "d t INFO last"]
    (tmp_path / "logs" / "switchboard.log").write_text("\n".join(lines) + "\n")

    def logs(*arguments):
        shown = CliRunner().invoke(app, ["logs", *arguments], env={"SWITCHBOARD_HOME": str(tmp_path)})
        return shown.stdout.splitlines()

    assert logs("errors") == [lines[0], lines[2]] and logs("-n", "1") == lines[-1:]
    assert logs("CHANNEL") == ["d t INFO Channel tg \\x1b[2J"] and logs("-n", "0") == []
