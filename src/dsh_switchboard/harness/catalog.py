"""The Harness's models."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from dsh_switchboard.config.load import Config
from dsh_switchboard.harness.launch import DEEPSEEK_PROVIDER, provider_id
from dsh_switchboard.harness.rpc import Rpc
from dsh_switchboard.harness.transcript import Json

_DEEPSEEK_EFFORTS = ("off", "low", "high", "max")


@dataclass(frozen=True, slots=True)
class Model:
    name: str
    """What a person types: its id, after its provider's name if two providers have it."""
    provider: str
    id: str
    efforts: tuple[str, ...] = ()
    takes_images: bool = False


class Catalog:
    """As last read, so that it also serves while the Harness is away."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._its_default = ""
        self.models = [
            Model(model, provider_id(name), model)
            for name, provider in config.settings.providers.items()
            for model in provider.models
        ]

    async def refresh(self, rpc: Rpc) -> None:
        listing, described = await rpc.call("session/modelCatalog"), await rpc.call("settings/describe")
        seeing = set(_seeing({space["ns"]: space.get("value") or {} for space in described["namespaces"]}))
        labels = {provider_id(name): name for name in self._config.settings.providers}
        found = [(group["id"], model) for group in listing["groups"] for model in group["models"]]
        counts = Counter(model["id"] for _, model in found)
        self.models = [
            Model(
                model["id"]
                if counts[model["id"]] == 1
                else f"{labels.get(provider, provider)}/{model['id']}",
                provider,
                model["id"],
                tuple(effort["id"] for effort in model.get("reasoning", {}).get("efforts", ())),
                (provider, model["id"]) in seeing,
            )
            for provider, model in found
        ]
        theirs = listing["default"]
        named = (m.name for m in self.models if (m.provider, m.id) == (theirs["provider"], theirs["model"]))
        self._its_default = next(named, theirs["model"])

    @property
    def default(self) -> str:
        return self._config.settings.harness.model or self._its_default

    def find(self, name: str) -> Model | None:
        provider, model_id = self._config.route(name)
        wanted = (provider_id(provider), model_id) if provider else None
        exact = (m for m in self.models if (m.provider, m.id) == wanted or f"{m.provider}/{m.id}" == name)
        return next(exact, None) or next((model for model in self.models if model.id == name), None)

    def resolve(self, name: str) -> Model:
        """A name that is not listed is tried at DeepSeek's address, where a relay may know it."""
        provider, model_id = self._config.route(name)
        return self.find(name) or Model(
            name, provider_id(provider), model_id, () if provider else _DEEPSEEK_EFFORTS
        )


def _seeing(spaces: Json) -> Iterator[tuple[str, str]]:
    for model in spaces.get("llm-deepseek", {}).get("models", ()):
        if "image" in model.get("inputModalities", ()):
            yield DEEPSEEK_PROVIDER, model["id"]
    for name, provider in spaces.get("llm-pi-ai", {}).get("providers", {}).items():
        yield from (
            (name, model["id"]) for model in provider.get("models", ()) if "image" in model.get("input", ())
        )
