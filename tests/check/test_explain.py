import json
import re
from collections import Counter
from itertools import chain

from portkit.check.registry import RULE_MODULES, list_rules, summarize_rule
from support import REPOSITORY, portkit


def test_rule_ids_are_unique_and_kebab_case():
    ids = Counter(rule.id for rule in list_rules())
    assert [name for name, count in ids.items() if count > 1 or not re.fullmatch(r"[a-z]+(-[a-z]+)*", name)] == []


def find_rule_ids_by_module():
    ids_by_module = {}
    for path in (REPOSITORY / "src/portkit").rglob("*.py"):
        module_name = ".".join(path.relative_to(REPOSITORY / "src").with_suffix("").parts).removesuffix(".__init__")
        if rule_ids := re.findall(r'\b(?:Diagnostic)?Rule\(\s*"([\w-]+)"', path.read_text("utf-8")):
            ids_by_module[module_name] = rule_ids
    return ids_by_module


def test_registry_has_every_rule_in_package():
    ids_by_module = find_rule_ids_by_module()
    assert set(RULE_MODULES) == set(ids_by_module)
    assert [rule.id for rule in list_rules()] == sorted(chain.from_iterable(ids_by_module.values()))


def test_every_check_rule_id_occurs_in_test():
    test_source = "".join(path.read_text("utf-8") for path in (REPOSITORY / "tests").rglob("test_*.py"))
    rule_ids = [ids for module_name, ids in find_rule_ids_by_module().items() if ".check." in module_name]
    assert [rule_id for rule_id in chain.from_iterable(rule_ids) if f'"{rule_id}"' not in test_source] == []


def test_explain_prints_one_rule():
    output = portkit("explain", "dead-matcher").output
    assert output.startswith("warning[dead-matcher]\n\nA hook's `matcher`")
    assert "never match" in output


def test_explain_without_argument_lists_every_rule():
    lines = portkit("explain").output.splitlines()[1:]
    assert [line.split(maxsplit=2) for line in lines] == [
        [rule.id, rule.severity, summarize_rule(rule)] for rule in list_rules()
    ]


def test_explain_prints_json():
    (rule,) = json.loads(portkit("explain", "fixed", "--format", "json").output)["rules"]
    assert (rule["rule"], rule["severity"]) == ("fixed", "note")


def test_explain_suggests_closest_rule_id():
    result = portkit("explain", "dead-macher")
    assert result.exit_code == 2
    assert "did you mean 'dead-matcher'?" in result.output
