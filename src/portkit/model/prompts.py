"""Text that a build adds to skills and commands, and that an import removes again."""

SKILL_COPY_KEY = "portkit-command"
"""The key in `metadata` of a skill that is the model's copy of a command. Its value is the command's name."""

HIDDEN_NAME_KEY = "portkit-name"
"""The key in `metadata` that has the `name` of a skill which the client must not load."""

FORK_INSTRUCTION_PATTERN = (
    r"Delegate the task below to (?:a subagent|the agent `([^`\n]+)`), and report its result\.\n\n"
)


def format_fork_instruction(agent_name: str | None) -> str:
    delegate = f"the agent `{agent_name}`" if agent_name else "a subagent"
    return f"Delegate the task below to {delegate}, and report its result.\n\n"
