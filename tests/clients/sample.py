"""A small plugin with every kind of component. Each has an uppercase marker that the tests search for."""

SERVER = """\
import json
import sys

for line in sys.stdin:
    message = json.loads(line)
    if "id" not in message:
        continue
    result = {}
    if message["method"] == "initialize":
        version = message["params"]["protocolVersion"]
        about = {"name": "oven", "version": "1"}
        result = {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": about}
    elif message["method"] == "tools/list":
        result = {"tools": [{"name": "heat", "description": "Reads the oven.", "inputSchema": {"type": "object"}}]}
    print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"""

SHELL_GUARD = """\
import json
import sys

if "burnt" in json.load(sys.stdin)["tool_input"].get("command", ""):
    print("Nothing burnt leaves here. SHELL-REASON", file=sys.stderr)
    sys.exit(2)
"""

FILE_GUARD = """\
import json
import sys

if json.load(sys.stdin)["tool_input"].get("file_path", "").endswith(".recipe"):
    answer = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": "FILE-REASON"}
    print(json.dumps({"hookSpecificOutput": answer}))
"""

STOP_GATE = """\
import json
import os
import sys

if os.path.exists("crumbs.txt") and not json.load(sys.stdin)["stop_hook_active"]:
    print(json.dumps({"decision": "block", "reason": "Sweep up first. STOP-REASON"}))
"""

HOOKS = """\
SessionStart:
  - hooks: [{type: command, command: echo The ovens are on. START-TEXT}]
PreToolUse:
  - matcher: Bash
    hooks: [{type: command, command: 'python3 "${CLAUDE_PLUGIN_ROOT}/scripts/shell_guard.py"'}]
  - matcher: Write|Edit
    hooks: [{type: command, command: python3, args: ["${CLAUDE_PLUGIN_ROOT}/scripts/file_guard.py"]}]
Stop:
  - hooks: [{type: command, command: 'python3 "${CLAUDE_PLUGIN_ROOT}/scripts/stop_gate.py"'}]
"""

MANIFEST = "name: bakery\nversion: 1.0.0\ndescription: Runs a bakery.\nauthor: {name: portkit}\n"

PLUGIN = {
    "plugin.yaml": MANIFEST,
    "agents/taster.md": "---\ndescription: Tastes bread.\ntools: [Read, Grep]\n---\nOnly taste. TASTER-PROMPT\n",
    "agents/baker.md": "---\ndescription: Bakes bread.\n---\nBake it. BAKER-PROMPT\n",
    "skills/knead/SKILL.md": "---\nname: knead\ndescription: Kneads dough.\n---\nFold and press. SKILL-BODY\n",
    "commands/order.md": "---\ndescription: Takes an order.\n---\nBake ($ARGUMENTS) now. COMMAND-BODY\n",
    "rules/hygiene.md": "Wash your hands first. ALWAYS-RULE\n",
    "rules/menus.md": "---\npaths: ['menus/**/*.txt']\n---\nPrices include tax. SCOPED-RULE\n",
    "hooks.yaml": HOOKS,
    "mcp.yaml": "oven: {command: python3, args: ['${CLAUDE_PLUGIN_ROOT}/scripts/oven.py']}\n",
    "scripts/oven.py": SERVER,
    "scripts/shell_guard.py": SHELL_GUARD,
    "scripts/file_guard.py": FILE_GUARD,
    "scripts/stop_gate.py": STOP_GATE,
}
