"""A build in several processes has the same result as a build in one."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from portkit import api, workers
from portkit.filesystem.apply import WRITE_FAILED
from portkit.findings import FatalError, Location
from support import REPOSITORY, portkit, read_tree, write_tree

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="builds fork only on Linux"),
    pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning"),
]
GOLDEN_PLUGIN = REPOSITORY / "tests/fixtures/sample-plugin"


def prepare_doubling(item):
    return (item * 2, os.getpid()), lambda: None


def raise_fatal_error():
    raise FatalError(WRITE_FAILED, Location("a/b"), "the disk is full", "free some space")


def kill_process():
    os.kill(os.getpid(), signal.SIGKILL)


@pytest.fixture
def set_core_count(monkeypatch):
    monkeypatch.setattr("portkit.build._MIN_PARALLEL_FILE_COUNT", 0)
    return lambda count: monkeypatch.setattr(workers, "count_usable_cores", lambda: count)


@pytest.mark.parametrize("process_count", [1, 2, 3, 9])
def test_results_are_in_order_and_use_each_process(process_count):
    with workers.prepare_tasks(prepare_doubling, range(5), process_count) as (results, _):
        values, process_ids = zip(*results, strict=True)
    assert values == (0, 2, 4, 6, 8)
    assert os.getpid() in process_ids and len(set(process_ids)) == min(process_count, 5)


@pytest.mark.parametrize("is_committed", [True, False])
def test_tasks_are_committed_only_on_request(tmp_path, is_committed):
    with workers.prepare_tasks(lambda name: (name, (tmp_path / name).touch), "abc", 3) as (_, commit_tasks):
        assert not os.listdir(tmp_path)
        if is_committed:
            commit_tasks()
    assert sorted(os.listdir(tmp_path)) == list("abc" if is_committed else "")


@pytest.mark.parametrize("phase", ["prepare", "commit"])
@pytest.mark.parametrize(("fail", "rule_id"), [(raise_fatal_error, "write-failed"), (kill_process, "worker-lost")])
def test_worker_failure_is_raised_in_parent(fail, rule_id, phase):
    parent_id = os.getpid()

    def prepare_task(item):
        if os.getpid() == parent_id:
            return item, lambda: None
        return fail() if phase == "prepare" else item, fail

    with pytest.raises(FatalError) as error, workers.prepare_tasks(prepare_task, range(3), 2) as (_, commit_tasks):
        commit_tasks()
    assert error.value.finding.rule.id == rule_id


def test_tasks_run_in_parent_if_fork_fails(monkeypatch):
    def fail_fork():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", fail_fork)
    with workers.prepare_tasks(prepare_doubling, [1, 2], 3) as (results, _):
        assert results == [(2, os.getpid()), (4, os.getpid())]


def test_program_with_threads_uses_one_core():
    with ThreadPoolExecutor() as executor:
        assert executor.submit(workers.count_usable_cores).result() == 1


def test_workers_exit_without_committing_when_parent_is_killed():
    code = (
        "import os; from portkit.workers import prepare_tasks\n"
        "with prepare_tasks(lambda item: (item, lambda: os.write(1, b'commit')), 'abc', 3): os.kill(os.getpid(), 9)"
    )
    # The workers inherit the pipes, so this returns only when all have exited.
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=60)
    assert (process.returncode, process.stdout) == (-signal.SIGKILL, b"")


@pytest.mark.parametrize("output_format", ["text", "json"])
def test_files_and_report_do_not_depend_on_core_count(tmp_path, set_core_count, output_format):
    results = []
    for count in (1, 3):
        set_core_count(count)
        (directory := tmp_path / str(count)).mkdir()
        result = portkit("build", GOLDEN_PLUGIN, "--format", output_format, cwd=directory)
        results.append((result.exit_code, result.output, read_tree(directory)))
    assert results[0] == results[1]
    assert results[0][0] == 0 and len(results[0][2]) > 100


def test_parallel_build_returns_output_files(tmp_path, set_core_count):
    set_core_count(2)
    output = api.build(GOLDEN_PLUGIN, out=tmp_path, parallel=True).outputs[0]
    expected = read_tree(tmp_path / output.target / "plugins" / output.plugin)
    assert expected and {path: file.data for path, file in output.files.items()} == expected


def test_error_in_one_target_prevents_all_writes(tmp_path, set_core_count):
    set_core_count(3)
    files = {"dist/claude/README.md": b"unmanaged"}
    result = portkit("build", GOLDEN_PLUGIN, cwd=write_tree(tmp_path, files))
    assert result.exit_code == 1 and "not-generated" in result.output
    assert read_tree(tmp_path) == files


@pytest.mark.parametrize("core_count", [1, 2])
def test_concurrent_map_keeps_the_order(set_core_count, core_count):
    set_core_count(core_count)
    results = workers.map_concurrently(lambda item: (item * 2, os.getpid()), range(5), may_fork=True)
    values, process_ids = zip(*results, strict=True)
    assert values == (0, 2, 4, 6, 8)
    assert len(set(process_ids)) == core_count


def test_consent_is_the_same_in_one_and_two_processes(tmp_path, monkeypatch, set_core_count):
    monkeypatch.setattr("portkit.install.consent._MIN_FORKED_FILE_COUNT", 0)
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    outputs = []
    for core_count in (1, 2):
        set_core_count(core_count)
        outputs.append(portkit("install", "claude", "codex", "gemini", f"--from={GOLDEN_PLUGIN}", "--dry-run").output)
    assert "runs these with your permissions" in outputs[0]
    assert outputs[0] == outputs[1]
