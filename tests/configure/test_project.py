import pytest

from portkit.configure.project import Project
from portkit.findings import FatalError
from support import write_tree


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("src", "src"),
        ("./src/a.ts", "src/a.ts"),
        ("*.ts", None),
        ("**/**/*.ts", "src/a.ts"),
        ("src/**/*.{go,tsx}", "src/ui/b.tsx"),
        (".github/*.yml", ".github/ci.yml"),
        ("SRC", None),
        ("**/*.py", None),
        ("src/a.ts/*", None),
    ],
)
def test_find_path_skips_dependency_directories(tmp_path, pattern, expected):
    project_files = ["src/a.ts", "src/ui/b.tsx", ".github/ci.yml"]
    dependency_files = ["node_modules/x/a.py", "src/node_modules/a.py", ".portkit/a.py", "env/pyvenv.cfg", "env/a.py"]
    assert (
        Project(write_tree(tmp_path, dict.fromkeys(project_files + dependency_files, ""))).find_path([pattern])
        == expected
    )


def test_paths_outside_project_are_ignored(tmp_path):
    outside = {"out/go.mod": "", "out/package.json": '{"dependencies": {"react": "1"}}'}
    write_tree(tmp_path, {**outside, "app/pnpm-workspace.yaml": f"packages: ['../out', 'link', '{tmp_path}/out']"})
    for name, target in {"link": "../out", "package.json": "../out/package.json", "loop": ".", "self": "self"}.items():
        (tmp_path / "app" / name).symlink_to(target)
    project = Project(tmp_path / "app")
    assert project.find_path(["../out/go.mod", f"{tmp_path}/out/go.mod", "link/go.mod", "**/go.mod", "self"]) is None
    assert project.find_dependent_manifest("react") is None


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("package.json", '{"workspaces": ["libs/*", "!libs/old"]}'),
        ("package.json", '\ufeff{"workspaces": {"packages": ["./libs/{web,api}/"]}}\r\n'),
        ("pnpm-workspace.yaml", "packages:\n  - '**'\n  - '!**/old/**'\n"),
        ("pyproject.toml", '[tool.uv.workspace]\nmembers = ["libs/*"]\nexclude = ["libs/old"]'),
        ("Cargo.toml", '[workspace]\nmembers = [".", "libs/*"]\nexclude = ["libs/old"]'),
        ("go.work", "go 1.22\n\nuse (\r\n\t./libs/web // the site\r\n\t// ./libs/old\r\n)\r\n"),
        ("go.work", 'use "./libs/web"\n'),
    ],
)
def test_workspace_members_are_searched(tmp_path, name, text):
    members = {"libs/web/package.json": '{"peerDependencies": {"react": "1"}}', "libs/web/new": "", "libs/old/gone": ""}
    project = Project(write_tree(tmp_path, {name: text, **members}))
    assert project.find_dependent_manifest("react") == "libs/web/package.json"
    assert (project.find_path(["new"]), project.find_path(["gone"])) == ("libs/web/new", None)


@pytest.mark.parametrize(
    "text",
    [
        "project.dependencies = [\"Django_Ninja[x] >= 1; python_version > '3'\"]",
        'project.optional-dependencies.api = ["django.ninja @ https://example.com/a.zip"]',
        'dependency-groups.dev = [{include-group = "a"}, "django-ninja"]',
        'tool.poetry.group.dev.dependencies.django-ninja = "^1"',
        'tool.pdm.dev-dependencies.test = ["django-ninja~=1.0"]',
        'tool.uv.dev-dependencies = ["django-ninja==1"]',
        'tool.hatch.envs.test.dependencies = ["django-ninja"]',
    ],
)
def test_python_dependency_is_found_in_every_table(tmp_path, text):
    project = Project(write_tree(tmp_path, {"pyproject.toml": text}))
    assert project.find_dependent_manifest("django-ninja") == "pyproject.toml"
    assert project.find_dependent_manifest("django") is project.find_dependent_manifest("@django/ninja") is None


def test_python_dependency_is_found_in_requirements_file(tmp_path):
    text = "\ufeffDjango_Ninja[extra]>=1  # API\r\n# flask\r\n-r other.txt\r\n"
    project = Project(write_tree(tmp_path, {"requirements.txt": text}))
    assert project.find_dependent_manifest("django-ninja") == "requirements.txt"
    assert project.find_dependent_manifest("flask") is project.find_dependent_manifest("django") is None


def test_values_of_wrong_type_declare_no_dependency(tmp_path):
    files = {"package.json": '{"dependencies": "a", "workspaces": [1, ""]}', "pnpm-workspace.yaml": ""}
    assert Project(write_tree(tmp_path, {**files, "pyproject.toml": "tool = 1"})).find_dependent_manifest("a") is None


@pytest.mark.parametrize(("name", "content"), [("package.json", "{"), ("pyproject.toml", "["), ("go.work", b"\xff")])
def test_invalid_manifest_is_reported_only_if_needed(tmp_path, name, content):
    project = Project(write_tree(tmp_path, {name: content}))
    assert project.find_path([name]) == name
    with pytest.raises(FatalError, match=name):
        project.find_dependent_manifest("a")


def test_glob_with_too_many_alternatives_is_rejected(tmp_path):
    with pytest.raises(FatalError, match="more than 256"):
        Project(tmp_path).find_path(["{a,b}" * 40])
