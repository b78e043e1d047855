"""What a built bundle or marketplace records about itself. schemas/metadata.schema.json defines the JSON form."""

from collections.abc import Collection, Mapping
from typing import Any

from msgspec import Struct

from portkit.model import Kind

FORMAT_VERSION = 1


class Metadata(Struct, frozen=True):
    """The facts about the source that the client's own files cannot express, for `import`.

    `components` has the names by source kind, since a build turns commands and rules into skills where it has to.
    """

    name: str
    target: str
    is_marketplace: bool = False
    components: Mapping[str, Collection[str]] = frozendict()
    requires: Mapping[str, list[str]] = frozendict()
    allowed_secrets: Collection[str] = ()
    has_root_indexes: bool = False
    has_generated_readme: bool = True

    def get_names(self, kind: Kind) -> Collection[str]:
        return self.components.get(kind, ())

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT_VERSION,
            "type": "marketplace" if self.is_marketplace else "bundle",
            "name": self.name,
            "target": self.target,
            "components": {kind: sorted(names) for kind, names in self.components.items() if names},
            "requires": dict(self.requires),
            **({"allow-secrets": sorted(self.allowed_secrets)} if self.allowed_secrets else {}),
            "root-indexes": self.has_root_indexes,
            "generated-readme": self.has_generated_readme,
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Metadata:
        """`data` must be valid against the schema."""
        return cls(
            name=data["name"],
            target=data["target"],
            is_marketplace=data["type"] == "marketplace",
            components={kind: frozenset(names) for kind, names in data["components"].items()},
            requires=data["requires"],
            allowed_secrets=data.get("allow-secrets", ()),
            has_root_indexes=data["root-indexes"],
            has_generated_readme=data["generated-readme"],
        )
