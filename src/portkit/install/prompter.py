"""The questions that an operation asks the user."""

from collections.abc import Sequence

from msgspec import Struct

lazy from portkit.configure.variables import Value, Variable


class MissingArgumentError(Exception):
    """The command line omits an argument that has no default, and the user cannot be asked."""


class ConsentItem(Struct, frozen=True):
    """One kind of change that needs consent. `lines` is complete; `summary_lines`, if set, is a shorter form."""

    heading: str
    lines: list[str]
    summary_lines: Sequence[str] = ()


class Prompter(Struct):
    """A prompter with no user to ask. With `assume_yes`, it gives consent."""

    assume_yes: bool = False

    @property
    def is_interactive(self) -> bool:
        return False

    def report_progress(self, message: str) -> None:
        pass

    def select_plugins(self, names: list[str]) -> list[str]:
        raise MissingArgumentError(f"the source has {len(names)} plugins; pick with --plugin: {', '.join(names)}")

    def ask_variable(self, variable: Variable) -> Value | None:
        return None

    def show_consent(self, items: Sequence[ConsentItem]) -> None:
        pass

    def ask_confirmation(self, question: str) -> bool:
        return self.assume_yes

    def disable_questions(self) -> Prompter:
        """Return a prompter that reports progress as this one does, and asks nothing."""
        return self
