"""Stand-ins for trying Switchboard, and channels written for it, with no account anywhere."""

from dsh_switchboard.testing.model import ScriptedModel, script

__all__ = ["ScriptedModel", "script"]
