"""Which model looks at pictures."""

from __future__ import annotations

from dsh_switchboard.config.settings import HarnessSettings
from dsh_switchboard.harness.client import Harness


async def seeing_model(settings: HarnessSettings, harness: Harness) -> str | None:
    """None if pictures must become a note."""
    if settings.images == "never":
        return None
    if settings.images == "always" or await harness.takes_images(settings.model):
        return settings.model
    return settings.vision_model
