"""Models of the user's own, whose parameters go by name."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple


class OwnModel(NamedTuple):
    name: str
    parameters: list[str]

    def check(self, names: Collection[str]) -> None:
        for name in names:
            if name not in self.parameters:
                raise TypeError(
                    f"{name!r} is not one of {self.name}'s parameters, {', '.join(self.parameters)}"
                )

    def in_order(self, values: Mapping[str, Any] | None) -> dict[str, Any]:
        values = {} if values is None else values
        self.check(list(values.keys()))
        for name in self.parameters:
            if name not in values:
                raise TypeError(f"parameters lacks {name!r}, which {self.name} needs")
        return {name: values[name] for name in self.parameters}

    def output(self, name: str) -> str:
        """The engine's name for an output, which for "by_alpha" is its parameter's place."""
        known = name.startswith("by_") and name[3:] in self.parameters
        return f"by_parameter_{self.parameters.index(name[3:]) + 1}" if known else name


def chosen(models: Mapping[str, list[str]], keywords: Mapping[str, Any]) -> OwnModel | None:
    """The model that a call names, or else the only one that has its parameters."""
    name, given = keywords.get("model"), keywords.get("parameters")
    if name is None and given is None:
        return None
    if name is None:
        fitting = [
            name
            for name, names in models.items()
            if len(models) == 1 or set(names) == set(keywords["parameters"].keys())
        ]
        name = fitting[0] if len(fitting) == 1 else None
    if name is None or name not in models:
        known = ", ".join(sorted(models)) or "none"
        raise ValueError(f"model must name one of the engine's own models, which are: {known}")
    return OwnModel(name, models[name])
