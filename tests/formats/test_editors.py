import itertools
import tomllib

import pytest

from portkit.findings import FatalError
from portkit.formats.edit_block import BlockDocument
from portkit.formats.edit_document import ABSENT, Document, Insertion

JSON_LAYOUTS = [
    "{}",
    "{}\n",
    "{ }",
    "{\n}\n",
    "{\n\n}",
    "{ // nothing yet\n}\n",
    '{"a":1}',
    '{ "a": 1, }',
    '{\n  "a": 1\n}\n',
    '{\n  "a": 1 }',
    '{\n\t"a": 1,  \n}',
    '{\r\n    "a": "//", // why\r\n    /* more */\r\n}\r\n',
    '{\n  "a": 1 // why\n}\n',
    '{\n  "a": 1\n  , "b": 2\n}\n',
    '{\n  "servers": {},\n  "rules": []\n}\n',
    '{\n  "servers": {\n  },\n  "rules": [ ]\n}\n',
    '{\n  "servers": {"custom": {}},\n  "rules": [\n    "x", // first\n    "y"\n  ]\n}\n',
    '{"rules": ["x",], "servers": {/* none */}}',
]
TOML_LAYOUTS = [
    "",
    "\n",
    "# only a comment",
    'model = "x"',
    'servers.a.command = "a"\nmodel = "x"\n',
    'servers = { a = { command = "a" } }\nrules = []\n',
    "servers = {}\nrules = [ 'x' ]  # custom\n",
    '[servers]\na = { command = "a" }\n\n[other]\nx = 1\n',
    '[servers.a]\r\ncommand = "a" # why\r\n\r\n# next\r\n[features]\r\n  old = true\r\n',
    'rules = [\n  "x", # first\n  "y",\n]\nfeatures.old = true\n[[list]]\nwhen = 1979-05-27 07:32:00Z\n',
    'text = """\n[servers.one]\n"""""\nraw = \'\'\'\nrules = 1\'\'\'\n[features.deep]\n"a = b" = 1',
    "\n[ 'servers' . \"a]\" ]\n",
    # TOML 1.1: multi-line inline tables with trailing commas, times without seconds, and new escapes.
    'servers = {\n  a = { command = "a" }, # first\n}\nfeatures = { old = true, }\n',
    "servers = { # none\n}\nfeatures = {\r\n  old = true # why\r\n}\n",
    'when = 1979-05-27 07:32\nrules = [07:32, "\\e\\x5d"]\n"\\x66eatures".old = true\n',
]
EDITS = [
    (("servers", "one"), {"command": 'a "b" \\ é\x1b\n', "env": {"A.B": "1"}, "args": []}, False),
    (("servers", "two words"), {"url": "https://example.com/*"}, False),
    (("features", "new"), True, False),
    (("top",), 1, False),
    (("rules",), "managed", True),
]


@pytest.mark.parametrize(
    ("path", "text"), [*(("a.json", text) for text in JSON_LAYOUTS), *(("a.toml", text) for text in TOML_LAYOUTS)]
)
def test_removal_in_any_order_restores_original_bytes(path, text):
    original = Document(text, path)
    for edits in itertools.permutations(EDITS, 2):
        for removals in itertools.permutations(edits):
            document = Document(text, path)
            for keys, value, append in edits:
                document.insert_values([Insertion(keys, value, append)])
                assert (document.get_value(keys)[-1] if append else document.get_value(keys)) == value
            for keys, value, append in removals:
                document.remove_values([(*keys, document.get_value(keys).index(value)) if append else keys])
                if original.get_value(keys[:1]) is ABSENT and document.get_value(keys[:1]) in ({}, []):
                    document.remove_values([keys[:1]])
            assert document.text == text, (edits, removals)


def test_inserted_member_follows_file_layout():
    document = Document('{\r\n\t"a": 1, // why\r\n}', "a.json")
    document.insert_values([Insertion(("b",), "x", append=True)])
    assert document.text == '{\r\n\t"a": 1, // why\r\n\t"b": [\r\n\t\t"x"\r\n\t],\r\n}'


def test_inserted_string_escapes_comment_delimiters():
    document = Document("", "a.json")
    document.insert_values([Insertion(("a",), ["http://x", "src/**/y", "a/b"])])
    assert document.text == '{\n  "a": [\n    "http:\\/\\/x",\n    "src\\/**\\/y",\n    "a/b"\n  ]\n}\n'


def test_new_table_does_not_move_dotted_keys():
    document = Document('servers.a.command = "a"\nmodel = "x"\n', "a.toml")
    document.insert_values([Insertion(("servers", "b"), {"command": "b"})])
    assert document.text == 'servers.a.command = "a"\nmodel = "x"\n\n[servers.b]\ncommand = "b"\n'


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("a.json", '{\n  "a": 1, // one\n  "b": 2 }', '{\n  "a": 1 // one\n }'),
        (
            "a.json",
            '{\n  // custom\n  "b": 2, // also custom\n  "a": 1\n}',
            '{\n  // custom\n // also custom\n  "a": 1\n}',
        ),
        ("a.json", '{\n  "b": [ // custom\n  ]\n}', "{\n  // custom\n}"),
        ("a.toml", "b = {\n  x = 1, # custom\n}\na = 1\n", "# custom\na = 1\n"),
        ("a.toml", "a = 1\n\n[b]\n# custom\nx = 1 # also custom\n", "a = 1\n# custom\n# also custom\n"),
    ],
)
def test_removal_preserves_comments(path, text, expected):
    document = Document(text, path)
    document.remove_values([("b",)])
    assert document.text == expected


@pytest.mark.parametrize(
    ("path", "text", "problem"),
    [
        ("a.json", '{"a": []}', "`a` is not a mapping"),
        ("a.json", '{"a": {"b": null}}', "`a.b` is not a list"),
        ("a.toml", "[[a.b]]\nx = 1\n", "`a.b` cannot be edited"),
        ("a.toml", "x." * 200 + "x = 1", "nested more than 64"),
        ("a.toml", "a = \n", "a.toml:1:5: not valid TOML"),
    ],
)
def test_uneditable_config_is_rejected(path, text, problem):
    with pytest.raises(FatalError, match=problem):
        Document(text, path).insert_values([Insertion(("a", "b"), 1, append=True)])


@pytest.mark.parametrize(
    "text",
    [
        "",
        "x = 1",
        "# Mine\r\n[table]\r\nx = 1\r\n",
        "hooks = [] # Inline\n",
        '[[hooks]] # First\nname = "a"\n[hooks.env]\nx = 1\n[[hooks.steps]]\n\n[table]\n[[ "hooks" ]]\nname = "b"\n',
    ],
)
@pytest.mark.parametrize("order", ["xy", "yx"])
def test_array_of_tables_is_restored_to_original_bytes(text, order):
    document, items = Document(text, "a.toml"), {name: {"name": name, "env": {"a": "[[b]]"}} for name in "xy"}
    original_items = tomllib.loads(text).get("hooks", [])
    for item in items.values():
        document.insert_values([Insertion(("hooks",), item, append=True)])
    assert tomllib.loads(document.text)["hooks"] == [*original_items, *items.values()]
    for name in order:
        document.remove_values(("hooks", index) for index in document.find_items(("hooks",), items[name]))
    assert document.text == text


def test_removed_array_table_takes_its_subtables():
    document = Document("[[a]]\nx = 1\n\n[a.b]\ny = 1\n\n[[a]]\nx = 2\n\n[a.b]\ny = 2\n", "a.toml")
    document.remove_values([("a", 0)])
    assert document.text == "[[a]]\nx = 2\n\n[a.b]\ny = 2\n"


def test_toml_rejects_null():
    with pytest.raises(FatalError, match="TOML cannot represent"):
        Document("", "a.toml").insert_values([Insertion(("a",), {"b": None})])


@pytest.mark.parametrize("text", ["", "\n", "custom", "custom\n", "custom\n\n\n", "a\r\nb\r\n", "a\r\nb", "a\r\nb\n"])
@pytest.mark.parametrize("batches", [["a", "b"], ["b", "a"], ["ab"]])
def test_block_removal_restores_original_bytes(text, batches):
    edited = BlockDocument(text, "f").replace_blocks({"a": "one\ntwo", "b": "<!-- portkit:end a -->\n"})
    edited = BlockDocument(edited, "f").replace_blocks({"a": "three\nfour\n"})
    assert BlockDocument(edited, "f").get_block("a") == "three\nfour"
    for names in batches:
        edited = BlockDocument(edited, "f").replace_blocks(dict.fromkeys(names))
    assert edited == text


def test_block_without_end_marker_is_rejected():
    with pytest.raises(FatalError, match="f:2:1: the markers of a are not a pair"):
        BlockDocument("custom\n<!-- portkit:begin a -->\nmine too\n", "f").get_block("a")


def test_block_containing_marker_of_another_block_is_rejected():
    text = "".join(f"<!-- portkit:{marker} -->\n" for marker in ("begin a", "begin b", "end b", "end a"))
    with pytest.raises(FatalError, match="the markers of a are not a pair"):
        BlockDocument(text, "f").replace_blocks({"a": None})


@pytest.mark.parametrize(
    ("path", "text"), [*(("a.json", text) for text in JSON_LAYOUTS), *(("a.toml", text) for text in TOML_LAYOUTS)]
)
def test_batch_equals_single_edits_and_is_reversible(path, text):
    insertions = [Insertion(*edit) for edit in EDITS] + [Insertion(("rules",), "second", append=True)]
    original, batched, sequential = (Document(text, path) for _ in range(3))
    batched.insert_values(insertions)
    for insertion in insertions:
        sequential.insert_values([insertion])
    assert batched.get_value(()) == sequential.get_value(())

    rule_count = len(batched.get_value(("rules",)))
    key_paths = [keys for keys, _, append in EDITS if not append] + [("rules", rule_count - n) for n in (1, 2)]
    batched.remove_values(keys[:1] if original.get_value(keys[:1]) is ABSENT else keys for keys in key_paths)
    assert batched.text == text


def test_second_value_for_one_key_is_rejected():
    with pytest.raises(FatalError, match="`env` is given two values"):
        Document("", "a.json").insert_values([Insertion(("env", "A"), "1"), Insertion(("env",), {})])


def test_inserted_toml_uses_only_version_1_0_syntax():
    value = {"args": ["\x1b\x01"], "env": {"A": "1"}}
    document = Document("", "a.toml")
    document.insert_values([Insertion(("server",), value)])
    assert document.text == '[server]\nargs = ["\\u001b\\u0001"]\nenv = { A = "1" }\n'
    assert tomllib.loads(document.text) == {"server": value}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"a": [1, {"b": 2}, 3]}', '{"a": [1, {"c": 4}, 3]}'),
        ('{"a": [1, {/* why */"b": 2}, 3]}', '{"a": [1, /* why */\n{"c": 4}, 3]}'),
        (
            '{\r\n\t"a": [\r\n\t\t1,\r\n\t\t2, // two\r\n\t]}',
            '{\r\n\t"a": [\r\n\t\t1,\r\n\t\t{\r\n\t\t\t"c": 4\r\n\t\t}, // two\r\n\t]}',
        ),
    ],
)
def test_replaced_item_keeps_index_layout_and_comments(text, expected):
    document = Document(text, "a.json")
    document.replace_items({("a", 1): {"c": 4}})
    assert document.text == expected
