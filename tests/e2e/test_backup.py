"""A backup of a running gateway, restored somewhere else."""

import json
import shutil
from pathlib import Path

from dsh_switchboard.media.pictures import sample_picture
from dsh_switchboard.testing import script
from dsh_switchboard.testing.steps import call


async def test_a_running_home_comes_back_at_another_path_under_another_user(own):
    shared_cache = Path(own.env["HOME"], ".cache")  # where the Harness unpacks itself
    shared_cache.mkdir(parents=True, exist_ok=True)
    old_user, new_user = own.folder / "old", own.folder / "new"
    for user in (old_user, new_user):
        user.mkdir()
        (user / ".cache").symlink_to(shared_cache)
    own.env["HOME"] = str(old_user)
    own.configure(workspace="~/Work")
    await own.start()
    owner, member, waiting = own.owner(), own.member(), own.member()
    await owner.ask("the owner's word is heron")
    await member.ask("the member's word is otter")
    photo = own.telegram.photo(sample_picture())
    unfinished = script(call("read_attachment") | {"hold": "backup"}, {"text": "finished at last"})
    own.telegram.push(message=waiting.message(caption=unfinished, photo=photo))
    await own.model_hears('"hold": "backup"')

    made = await own.run("backup", str(own.folder))
    archive = Path(made.stdout.strip())
    assert made.returncode == 0 and archive.stat().st_mode & 0o077 == 0
    refused = await own.run("backup", "restore", str(archive), "--replace")
    assert refused.returncode == 1 and "is running" in refused.stderr
    await own.stop(9)
    old_home, own.home = own.home, own.folder / "新 home 100% 🐋"
    own.env |= {"SWITCHBOARD_HOME": str(own.home), "HOME": str(new_user)}
    old_home.rename(own.folder / "gone")
    shutil.rmtree(old_user / "Work")
    restored = await own.run("backup", "restore", str(archive))
    assert restored.returncode == 0 and str(new_user / "Work") in restored.stdout

    own.model.requests.clear()
    own.model.release("backup")
    await own.start()
    await waiting.expect("finished at last")
    assert own.requests('"hold": "backup"')[-1].pictures
    await member.ask("and now?")
    remembered = json.dumps(own.requests("and now?")[0].body)
    assert "otter" in remembered and str(own.folder) not in remembered
    await owner.ask(script(call("write", file_path="note.txt", content="here")), "result:")
    assert "heron" in json.dumps(own.requests("note.txt")[0].body)
    assert (new_user / "Work" / "note.txt").read_text() == "here"
    await own.owner().ask("a new session")
    assert not old_home.exists() and not (old_user / "Work").exists()
    assert str(old_home) not in str(own.query("SELECT message FROM inbox UNION SELECT folder FROM sessions"))
    assert len(member.texts) == 2 and len(waiting.texts) == 1
