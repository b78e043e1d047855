"""Shows a patch in the `*** Begin Patch` format as one Write or Edit for each file that it touches."""

from __future__ import annotations

from .calls import Call, Request, file_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_HEADERS = ("*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:")


def patch_calls(request: Request, event: str, patch: str, output: Any = None) -> list[Call]:
    calls = []
    source = ""
    for header, path, lines in _sections(patch):
        old = "\n".join(line[1:] for line in lines if line[:1] in ("-", " ", ""))
        new = "\n".join(line[1:] for line in lines if line[:1] in ("+", " ", ""))
        edit = request.tool_form(event, "Edit", {"file_path": path, "old_string": old, "new_string": new}, output)
        if "Add" in header:
            content = "".join(line[1:] + "\n" for line in lines if line.startswith("+"))
            calls.append(Call(request.tool_form(event, "Write", {"file_path": path, "content": content}, output)))
        elif "Delete" in header:
            calls.append(Call(*request.replacement(event, path, "", output)))
        elif "Update" in header:
            source = edit["tool_input"]["file_path"]
            calls.append(Call(edit))
        else:
            # A move follows the Update of its source and holds that Update's changes.
            moved = file_text(source if event == "PreToolUse" else edit["tool_input"]["file_path"])
            if event == "PreToolUse" and new:
                moved = moved.replace(old, new, 1) if old in moved else f"{moved}\n{new}"
            calls[-1:] = [
                Call(*request.replacement(event, source, "", output)),
                Call(*request.replacement(event, path, moved, output)),
            ]
    if not calls and event == "PreToolUse":  # the client may read it differently, so it must not pass unseen
        raise ValueError("the patch names no file")
    return calls


def _sections(patch: str) -> list[tuple[str, str, list[str]]]:
    sections: list[tuple[str, str, list[str]]] = []
    for line in patch.replace("\r\n", "\n").strip().split("\n"):
        # Clients accept a header with blanks around it, so a guard has to see that file too.
        header = next((header for header in _HEADERS if line.lstrip().startswith(header)), None)
        follows_update = bool(sections) and "Update" in sections[-1][0] and not sections[-1][2]
        if header and (follows_update or "Move" not in header):
            sections.append((header, line.strip()[len(header) :].strip(), []))
        elif sections:
            sections[-1][2].append(line)
    return sections
