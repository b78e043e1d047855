"""Plan the hooks in the frontmatter of skills and commands, which are active once their component is invoked."""

from portkit.adapters import Form
from portkit.render.artifacts import Delivered, Rendering
from portkit.render.commands import get_skill_copy_name
from portkit.render.context import RenderContext
from portkit.render.delivery import has_scoped_hooks
from portkit.render.hooks.feature import Feature, Subscription
from portkit.render.links import get_skill_directory
from portkit.render.output import SupportLevel


def plan_skill_hooks(context: RenderContext) -> Rendering[Feature | None]:
    delivery, hook_format = context.delivery, context.adapter.hooks
    owners = [each for each in (*delivery.skills, *delivery.commands) if has_scoped_hooks(each, context.adapter)]
    if not (owners and hook_format):
        return None
    has_skill_tool = "Skill" in context.adapter.tools
    names: dict[str, str] = {}
    directories = {}
    for owner in owners:
        yield Delivered(owner, SupportLevel.EMULATED)
        is_command = context.get_destination(owner).form is Form.COMMAND
        copy_name = get_skill_copy_name(owner, context) if is_command else None
        native_name = context.names.effective[owner.kind, owner.name]
        names |= dict.fromkeys(filter(None, [owner.name, native_name, copy_name]), owner.name)
        directory = copy_name if is_command else get_skill_directory(owner, context).rpartition("/")[2]
        if directory and not has_skill_tool:
            directories[directory] = owner.name
    settings = {"names": names, "directories": directories, "sigil": hook_format.mention_sigil}
    tools = ["Skill"] if has_skill_tool else ["Read", "Bash"]
    subscriptions = [
        Subscription("SessionStart", sends_context=False),
        Subscription("UserPromptSubmit"),
        Subscription("PostToolUse", tools),
    ]
    return Feature("skill_hooks", settings, subscriptions, owners)
