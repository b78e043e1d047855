"""A target gets a note of the Claude Code terms that a component uses, and templates can replace them."""

import re

import pytest

from portkit import api
from portkit.adapters import InstallMethod
from portkit.bridge.calls import Request
from portkit.bridge.features import emulated_agents
from portkit.formats import emit
from portkit.model.wording import GLOSSARY_HEADING, find_claude_terms
from portkit.render.output import InstallContext
from portkit.targets import list_bundle_targets
from render.helpers import make_component, read_text
from support import write_tree

BUNDLE, PROJECT = InstallContext(), InstallContext(InstallMethod.PROJECT)
SKILL = "skills/s/SKILL.md"
OTHERS = {"agents/scout.md": make_component(), "commands/git/go.md": make_component()}
OTHERS |= {"skills/beta/SKILL.md": make_component()}


def parse_glossary(text):
    return dict(re.findall(r"^- `(.+?)`: (.+)$", text.partition(GLOSSARY_HEADING)[2], re.MULTILINE))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Call TodoWrite, then edit ~/.claude/settings.json.", {"TodoWrite", ".claude/"}),
        ("Use the **Task** tool, and the `Read` and `Grep` tools.", {"Task", "Read", "Grep"}),
        ("Read the file. Implement `Write` for it.\nA tool helps.", set()),
        ("MyTaskList, TaskListener, example.claude/x and NOT_CLAUDE.md", set()),
    ],
)
def test_terms_are_found_only_as_claude_code_uses_them(text, expected):
    assert find_claude_terms(text).keys() == expected


def test_glossary_has_only_terms_of_the_body_and_its_linked_files(render_files):
    body = "Use TodoWrite. See [it](references/a.md) and `roles/<name>.md`.\n"
    files = {SKILL: make_component(body), "skills/s/references/a.md": "See ../../../shared.md and a.md"}
    files |= {"shared.md": "CLAUDE.md", "skills/s/roles/b.md": "TeamCreate", "skills/s/unlinked.md": "WebFetch"}
    output, _ = render_files("gemini", files)
    text = read_text(output, SKILL)
    glossary = parse_glossary(text)
    assert body in text and glossary.keys() == {"TodoWrite", "CLAUDE.md", "TeamCreate"}
    assert glossary["TodoWrite"] == "`write_todos`" and "`GEMINI.md`" in glossary["CLAUDE.md"]


@pytest.mark.parametrize(
    ("target", "install_context", "expected"),
    [
        ("claude", BUNDLE, []),
        ("claude", PROJECT, ["the agent `scout`", "the command `/git:go`", "the skill `beta`"]),
        ("codex", BUNDLE, ["the agent `demo__scout`", "the command `$demo:git-go`"]),
        ("codex", PROJECT, ["the agent `scout`", "the command `$git-go`", "the skill `beta`"]),
    ],
)
def test_references_to_own_components_are_defined(render_files, target, install_context, expected):
    skill = make_component("Start demo:scout, demo:beta, /demo:git:go, demo:absent and my-demo:scout.\n")
    output, _ = render_files(target, {SKILL: skill, **OTHERS}, install_context)
    assert sorted(parse_glossary(read_text(output, SKILL)).values()) == expected


@pytest.mark.parametrize("target", list_bundle_targets())
def test_reading_a_bundle_omits_the_glossary(tmp_path, target):
    body = "Ask with AskUserQuestion about $ARGUMENTS, then use TeamCreate and demo:scout.\n"
    rule = "Keep notes with TaskCreate.\n"
    files = {"plugin.yaml": "name: demo", SKILL: make_component(body), "rules/r.md": rule, **OTHERS}
    build = api.build(write_tree(tmp_path / "demo", files), targets=[target], out=tmp_path / "dist")
    assert (GLOSSARY_HEADING in read_text(build.outputs[0], SKILL)) is (target != "claude")
    (plugin,) = api.load(tmp_path / "dist" / target / "plugins/demo")[0].plugins
    assert [each.body for each in plugin.components if each.name == "s"] == [body]
    assert not any(GLOSSARY_HEADING in each.body for each in plugin.components)


@pytest.mark.parametrize(
    ("target", "install_context", "expected"),
    [
        ("claude", BUNDLE, "True Agent .claude demo:scout /demo:git:go"),
        ("claude", PROJECT, "True Agent .claude scout /git:go"),
        ("gemini", PROJECT, "True invoke_agent .gemini scout /git:go"),
        ("codex", BUNDLE, "False spawn_agent .codex demo__scout $demo:git-go"),
    ],
)
def test_templates_expand_in_components_and_listed_files(render_files, target, install_context, expected):
    template = '{{ has_tool("TodoWrite") }} {{ tool("Task") }} {{ config_directory }} {{ component("agents/scout") }}'
    template += ' {{ component("commands/git/go") }}\n'
    files = {f"{SKILL}.j2": make_component(template), "skills/s/a.md.j2": template, "skills/s/b.txt.j2": "{{ x }}"}
    files["skills/s/c.md.j2"] = '{% if target == "cursor" %}Only there.{% endif %}'
    output, _ = render_files(target, files | OTHERS, install_context, 'templates: ["*.md.j2"]')
    assert read_text(output, "s/a.md") == f"{expected}\n" and expected in read_text(output, SKILL)
    assert {path.rpartition("/")[2] for path in output.files if "skills/s/" in path} == {"SKILL.md", "a.md", "b.txt.j2"}


@pytest.mark.parametrize("call", ['component("agents/absent")', 'has_tool("TodoWrit")'])
def test_unknown_name_in_a_template_is_an_error(tmp_path, call):
    files = {"plugin.yaml": "name: demo", f"{SKILL}.j2": make_component(f"{{{{ {call} }}}}"), **OTHERS}
    assert "template" in [finding.rule.id for finding in api.load(write_tree(tmp_path, files))[1].findings]


def test_validate_lists_claude_wording_with_its_template(tmp_path):
    files = {"plugin.yaml": "name: demo", SKILL: make_component("Use TodoWrite.\nStart demo:scout.\n"), **OTHERS}
    findings = [each for each in api.validate(write_tree(tmp_path, files)).findings if each.rule.id == "claude-wording"]
    assert [(each.location.line, each.help.split("`")[1]) for each in findings] == [
        (4, '{{ tool("TodoWrite") }}'),
        (5, '{{ component("agents/scout") }}'),
    ]


@pytest.mark.parametrize(
    "text", ['a\n"""b""""\\n\\\n', 'a\nb"', 'a\nb""', "\n\tx\r\n\x1b\x00\x7f é 🙂", 'a\nmodel = "x"\n', "plain"]
)
def test_bridge_reads_an_agent_file_as_it_was_written(tmp_path, text):
    fields = {"name": "a", "description": text, "developer_instructions": text}
    (tmp_path / "a.toml").write_bytes(emit.format_toml(fields).encode())
    request = Request({"features": {"emulated_agents": {"a": {"path": "a.toml"}}}}, "", {}, str(tmp_path))
    assert emulated_agents._read_agent(request, "a") == fields


def test_agent_glossary_has_the_terms_of_its_preloaded_skills(render_files):
    files = {
        "agents/a.md": make_component("Call WebFetch.", skills=["s"]),
        "agents/b.md": make_component(body="Call WebFetch."),
        SKILL: make_component(body="Call TodoWrite. Read ${CLAUDE_SKILL_DIR}/more.md"),
        "skills/s/more.md": "Call ExitPlanMode.",
    }
    output, _ = render_files("gemini", files)
    terms = [parse_glossary(output.files[f"agents/{name}.md"].data.decode()).keys() for name in "ab"]
    assert terms == [{"WebFetch", "TodoWrite", "ExitPlanMode"}, {"WebFetch"}]
