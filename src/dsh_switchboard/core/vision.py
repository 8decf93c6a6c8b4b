"""Which model looks at pictures."""

from __future__ import annotations

from dsh_switchboard.core.services import Services
from dsh_switchboard.model.chat import Address


def seeing_model(services: Services, address: Address) -> str | None:
    """None if pictures must become a note."""
    settings, model = services.config.settings.harness, services.model_of(services.directory.chat(address))
    if settings.images == "never":
        return None
    return model.name if settings.images == "always" or model.takes_images else settings.vision_model
