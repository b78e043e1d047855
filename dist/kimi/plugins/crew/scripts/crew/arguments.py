"""Command-line arguments parsed by the usual getopt conventions."""

from __future__ import annotations

from collections.abc import Collection


class Arguments:
    """Options and operands in any order. `value_options` take a value, and `-rf` is `-r` and `-f`.

    With `stop_at_operand`, the first operand ends the options, as it does for a program that runs another.
    """

    def __init__(self, words: list[str], value_options: Collection[str] = (), *, stop_at_operand: bool = False) -> None:
        self.options: dict[str, str] = {}
        self.operands: list[str] = []
        remaining = iter(words)
        for word in remaining:
            if word == "--":
                self.operands += remaining
            elif word.startswith("--"):
                name, equals, value = word.partition("=")
                self.options[name] = next(remaining, "") if name in value_options and not equals else value
            elif word.startswith("-"):
                for index, letter in enumerate(word[1:], start=2):
                    self.options[f"-{letter}"] = ""
                    if f"-{letter}" in value_options:
                        self.options[f"-{letter}"] = word[index:] or next(remaining, "")
                        break
            else:
                self.operands += [word, *remaining] if stop_at_operand else [word]

    def has_option(self, *names: str) -> bool:
        return any(name in self.options for name in names)

    def get_value(self, *names: str) -> str | None:
        return next((self.options[name] for name in names if name in self.options), None)
