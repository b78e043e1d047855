"""Converts a patch in the `*** Begin Patch` format to one Write or Edit call for each file that it changes."""

from __future__ import annotations

from .calls import Call, Request, read_file_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_HEADERS = ("*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:")


def build_patch_calls(request: Request, event: str, patch: str, output: Any = None) -> list[Call]:
    calls = []
    source = ""
    for header, path, lines in _split_sections(patch):
        old = "\n".join(line[1:] for line in lines if line[:1] in ("-", " ", ""))
        new = "\n".join(line[1:] for line in lines if line[:1] in ("+", " ", ""))
        edit = request.build_tool_payload(
            event, "Edit", {"file_path": path, "old_string": old, "new_string": new}, output
        )
        if "Add" in header:
            content = "".join(line[1:] + "\n" for line in lines if line.startswith("+"))
            calls.append(
                Call(request.build_tool_payload(event, "Write", {"file_path": path, "content": content}, output))
            )
        elif "Delete" in header:
            calls.append(Call(*request.build_overwrite_payloads(event, path, "", output)))
        elif "Update" in header:
            source = edit["tool_input"]["file_path"]
            calls.append(Call(edit))
        else:
            # A move follows the Update of its source and holds that Update's changes.
            moved_content = read_file_text(source if event == "PreToolUse" else edit["tool_input"]["file_path"])
            if event == "PreToolUse" and new:
                moved_content = (
                    moved_content.replace(old, new, 1) if old in moved_content else f"{moved_content}\n{new}"
                )
            calls[-1:] = [
                Call(*request.build_overwrite_payloads(event, source, "", output)),
                Call(*request.build_overwrite_payloads(event, path, moved_content, output)),
            ]
    if not calls and event == "PreToolUse":  # The client may parse it differently, so it fails closed.
        raise ValueError("the patch names no file")
    return calls


def _split_sections(patch: str) -> list[tuple[str, str, list[str]]]:
    sections: list[tuple[str, str, list[str]]] = []
    for line in patch.replace("\r\n", "\n").strip().split("\n"):
        # Clients accept a header with surrounding whitespace, so a guard must receive that file too.
        header = next((header for header in _HEADERS if line.lstrip().startswith(header)), None)
        follows_update = bool(sections) and "Update" in sections[-1][0] and not sections[-1][2]
        if header and (follows_update or "Move" not in header):
            sections.append((header, line.strip()[len(header) :].strip(), []))
        elif sections:
            sections[-1][2].append(line)
    return sections
