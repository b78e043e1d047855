"""The questions of an install. They go to standard error, so that standard output has only the result."""

import re
from collections.abc import Sequence

import click

from portkit.cli.common import format_unknown_name
from portkit.cli.terminal import escape_control_characters, print_lines, style_text, wrap_text
from portkit.findings import FatalError
from portkit.install.prompter import ConsentItem, Prompter
lazy from portkit.configure.variables import Value, Variable


def _format_consent_line(text: str) -> str:
    """Escape invisible characters, and collapse padding, which could push text off the screen or imitate a new line."""
    escaped = escape_control_characters(text)
    if not escaped.isprintable():
        escaped = "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in escaped)
    return re.sub(" {2,}", " ", escaped)


class ConsolePrompter(Prompter):
    """Prints progress and what needs consent, also under `--yes`, and asks nothing."""

    verbose: bool = False

    def report_progress(self, message: str) -> None:
        click.echo(escape_control_characters(f"{message} ..."), err=True)

    def show_consent(self, items: Sequence[ConsentItem]) -> None:
        for item in items:
            lines = item.lines if self.verbose else item.summary_lines or item.lines
            heading = style_text(wrap_text(_format_consent_line(f"{item.heading}:")), bold=True)
            print_lines([heading, *(wrap_text(_format_consent_line(line), "  ") for line in lines), ""], to_stderr=True)


class InteractivePrompter(ConsolePrompter):
    @property
    def is_interactive(self) -> bool:
        return True

    def select_plugins(self, names: list[str]) -> list[str]:
        def parse_selection(text: str) -> list[str]:
            by_number = {str(number): name for number, name in enumerate(names, 1)}
            words = names if text == "all" else [by_number.get(word, word) for word in text.replace(",", " ").split()]
            for name in words or [text]:
                if name not in names:
                    raise click.BadParameter(escape_control_characters(format_unknown_name("plugin", name, names)))
            return list(dict.fromkeys(words))

        for number, name in enumerate(names, 1):
            click.echo(f"{number:4}  {escape_control_characters(name)}", err=True)
        selected: list[str] = click.prompt(
            "Which plugins (names, numbers or all)", value_proc=parse_selection, err=True
        )
        return selected

    def ask_variable(self, variable: Variable) -> Value:
        def parse_value(text: str) -> Value:
            try:
                return variable.parse_value(text)
            except FatalError as error:
                raise click.BadParameter(escape_control_characters(error.finding.text)) from None

        type_hint = "" if variable.type_description == "text" else f" ({variable.type_description})"
        default = None if variable.default is None else str(variable.default)
        prompt = escape_control_characters(
            (variable.question or variable.name) + type_hint + (f" [{default}]" if default else "")
        )
        value: Value = click.prompt(prompt, default, show_default=False, value_proc=parse_value, err=True)
        return value

    def ask_confirmation(self, question: str) -> bool:
        return click.confirm(escape_control_characters(question), err=True)

    def disable_questions(self) -> Prompter:
        return ConsolePrompter(verbose=self.verbose)
