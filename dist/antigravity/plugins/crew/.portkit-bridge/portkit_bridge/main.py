"""One start of the bridge: the client's payload in, exactly one answer in the client's form out."""

from __future__ import annotations

import json
import os
import sys
import time

from . import storage
from .calls import Call, Request, Verdict
from .dialects import load_dialect
from .matching import applies

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .calls import Json

# A patch is one call for each file. Past this, the rest are refused rather than left to the client's timeout.
SECONDS_FOR_CALLS = 60


def main(folder: str, target: str, event: str, part: str = "0") -> None:
    """`folder` holds the target's config. If that cannot be read, the registered command answers instead."""
    with open(os.path.join(folder, target + ".json"), "rb") as file:
        config = json.load(file)
    dialect = load_dialect(target)
    try:
        request = Request(config, event, json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "replace")))
        answer = dialect.answer(request, judge(request, dialect.read(request), os.path.dirname(folder), int(part)))
    except Exception as error:  # whatever went wrong, a guarded call must not slip through
        answer = broken(config, event, f"{type(error).__name__}: {error}. Reinstall the plugin, or tell its author")
    print(json.dumps(answer), flush=True)


def broken(config: Json, event: str, cause: str) -> Json:
    """The answer when the bridge itself fails: guarded tools are blocked, and everything else goes on."""
    text = f"The hooks of the plugin {config['plugin']} cannot run"
    verdict = Verdict()
    if event in config["guarded"]:
        verdict.blocks.append(f"{text}, so this call is blocked. {cause}.")
    else:
        verdict.notices.append(f"{text}. {cause}.")
    return load_dialect(config["target"]).answer(Request(config, event, {}), verdict)


def judge(request: Request, calls: list[Call], root: str, part: int) -> Verdict:
    event = calls[0].event if calls else None
    if event == "UserPromptSubmit" and storage.marked(*_objection(request, calls[0].payload["prompt"])):
        return Verdict()
    deadline = time.monotonic() + SECONDS_FOR_CALLS
    verdict = Verdict(*_limit_refusals(request, calls))
    allowed = []
    for call in calls:
        before_tool = call.event == "PreToolUse"
        if verdict.blocks and event == "PreToolUse":
            break
        if time.monotonic() > deadline:
            late = "The hooks ran out of time for this call. Touch fewer files at once."
            (verdict.blocks if before_tool else verdict.notices).append(late)
            allowed.append(False)
            break
        answer = _run_hooks(request, call, root) if part == 0 else Verdict()
        allowed.append(answer.allowed)
        verdict.add(answer)
        if request.config["rules"] and not before_tool and not call.part_of:
            from .rules import deliver

            verdict.add(deliver(request.config, part, call.payload, _variables(request, root)))
    verdict.allowed = bool(allowed) and all(allowed)
    if verdict.halts and event in ("Stop", "SubagentStop"):
        verdict.blocks = []
    if verdict.blocks and event == "Stop":
        storage.mark(*_objection(request, verdict.refusal))
    return verdict


def _objection(request: Request, text: str) -> tuple[str, str]:
    """Several clients send a Stop hook's objection back as a prompt. It is marked, since it is not the user's."""
    from zlib import crc32

    return request.shared["session_id"], str(crc32(text.strip().encode(errors="replace")))


def _limit_refusals(request: Request, calls: list[Call]) -> list[str]:
    if request.shared.get("agent_type") not in request.config["limits"]:
        return []
    from .limits import refusal

    own = [call for call in calls if call.event == "PreToolUse" and not call.part_of]
    return [reason for call in own if (reason := refusal(request.config, call.payload, request.project))]


def _run_hooks(request: Request, call: Call, root: str) -> Verdict:
    def shown(hook: Json, call: Call) -> Json | None:
        return next((form for form in call.forms if applies(hook, form, request.project)), None)

    jobs: dict[tuple[str, ...], tuple[Json, Json]] = {}
    for hook in request.config["hooks"]:
        if "run" in hook and (form := shown(hook, call)) and not (call.part_of and shown(hook, call.part_of)):
            jobs.setdefault(tuple(hook["run"]), (hook, form))  # as in Claude Code, one command runs once
    if not jobs:
        return Verdict()
    from .handlers import run_all

    variables = _variables(request, root)
    try:  # noqa: SIM105  (contextlib is slow to import)
        os.makedirs(variables["CLAUDE_PLUGIN_DATA"], exist_ok=True)
    except OSError:
        pass  # most scripts never use it, and one that does will say so
    verdict = run_all(list(jobs.values()), variables)
    rewritten, verdict.arguments = verdict.arguments, None
    if rewritten is not None and all(rewritten != form["tool_input"] for form in call.forms):
        if call.restore:
            verdict.arguments = call.restore(rewritten)
        else:
            verdict.blocks.append(
                f"A hook requires this input instead. Repeat the call with it: {json.dumps(rewritten)}"
            )
    return verdict


def _variables(request: Request, root: str) -> dict[str, str]:
    # The client's own data folder counts only if it was set for this plugin, and not inherited from an outer client.
    own = os.path.realpath(os.environ.get("CLAUDE_PLUGIN_ROOT", os.devnull)) == os.path.realpath(root)
    data = (own and os.environ.get("CLAUDE_PLUGIN_DATA")) or storage.data_folder(request.config["plugin"])
    return {"CLAUDE_PLUGIN_ROOT": root, "CLAUDE_PLUGIN_DATA": data, "CLAUDE_PROJECT_DIR": request.project}
