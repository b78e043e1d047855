"""Runs the frontmatter hooks of a skill or command, from its invocation until the session ends or is resumed.

`names` has the source name for each name by which the client loads one. `directories` has it for each skill directory,
in a client whose model loads a skill by reading SKILL.md. `sigil` starts a mention, which loads a skill too.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ..calls import Call, HookResult, Json, Request


def prepare_calls(request: Request, calls: list[Call]) -> list[Call]:
    """Claude Code keeps these hooks in memory, so a resumed session starts without them."""
    is_resume = any(call.event == "SessionStart" and call.payload.get("source") == "resume" for call in calls)
    if is_resume and not request.is_reload:
        for index, hook in enumerate(request.config["hooks"]):
            if hook.get("feature") == "skill_hooks":
                request.session.remove_key("skill-hooks", hook["owner"]["name"])
                request.session.remove_key("skill-hooks-once", str(index))
    return calls


def is_hook_active(request: Request, call: Call, hook: Json) -> bool:
    session = request.session
    if not session.has_key("skill-hooks", hook["owner"]["name"]):
        return False
    if not hook["handler"].get("once"):
        return True
    return session.set_flag("skill-hooks-once", str(request.config["hooks"].index(hook)))


def finish_call(request: Request, call: Call, result: HookResult) -> None:
    if call.event == "PostToolUse" or (call.event == "UserPromptSubmit" and not result.block_reasons):
        for name in _list_invoked_names(request, call):
            request.session.set_flag("skill-hooks", name)


def _list_invoked_names(request: Request, call: Call) -> Iterator[str]:
    settings, prefix = request.get_settings(__name__), request.config["plugin"] + ":"
    arguments, names = call.payload.get("tool_input", {}), []
    if call.event == "UserPromptSubmit":
        names = [call.invocation.native_name] if call.invocation else []
        mentions = call.payload["prompt"].split(settings["sigil"])[1:] if settings["sigil"] else ()
        names += (word.rstrip(".:") for mention in mentions for word in _split_words(mention)[:1])
    elif call.payload["tool_name"] == "Skill":
        names = [str(arguments.get("skill"))]
    elif "SKILL.md" in (text := str(arguments.get("command") or arguments.get("file_path"))):
        directories = settings["directories"]
        yield from (directories[word] for word in _split_words(f"{call.payload['cwd']} {text}") if word in directories)
    yield from filter(None, (settings["names"].get(name.removeprefix(prefix)) for name in names))


def _split_words(text: str) -> list[str]:
    return "".join(char if char.isalnum() or char in "-_.:" else " " for char in text).split()
