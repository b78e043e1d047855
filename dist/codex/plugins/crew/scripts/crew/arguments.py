"""Command-line arguments as most programs read them."""

from __future__ import annotations

from collections.abc import Collection


class Arguments:
    """Options and operands in any order. `valued` names the options that take a value; `-rf` is `-r` and `-f`.

    With `in_order`, the first operand ends the options, as it does for a program that runs another.
    """

    def __init__(self, words: list[str], valued: Collection[str] = (), *, in_order: bool = False) -> None:
        self.options: dict[str, str] = {}
        self.operands: list[str] = []
        remaining = iter(words)
        for word in remaining:
            if word == "--":
                self.operands += remaining
            elif word.startswith("--"):
                name, equals, value = word.partition("=")
                self.options[name] = next(remaining, "") if name in valued and not equals else value
            elif word.startswith("-"):
                for index, letter in enumerate(word[1:], start=2):
                    self.options[f"-{letter}"] = ""
                    if f"-{letter}" in valued:
                        self.options[f"-{letter}"] = word[index:] or next(remaining, "")
                        break
            else:
                self.operands += [word, *remaining] if in_order else [word]

    def has(self, *names: str) -> bool:
        return any(name in self.options for name in names)

    def value(self, *names: str) -> str | None:
        return next((self.options[name] for name in names if name in self.options), None)
