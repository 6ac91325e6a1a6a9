"""The kit's runner, with mock programs that crash, hang and fail on demand."""

import fcntl
import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from kit.steps import STEPS
from kit.tuning import TABLES

ROOT = Path(__file__).parents[3]
SUITE = ["a: one", "a: two (2)", "b: three, four", "b: five", "protocol: six", "large: seven"]
ONE, TWO, THREE, FIVE, SIX, SEVEN = SUITE
CONFORMANCE = ("--step", "conformance", "--jobs", "1")


class MockKit:
    def __init__(self, folder, run_kit):
        self.folder, self.run_kit = folder, run_kit
        shutil.copytree(ROOT / "tools/kit", folder / "python/kit")
        shutil.copy(ROOT / "tools/kit/run.py", folder / "run")
        (folder / "build-id").write_text("first\n")
        (folder / "bin").mkdir()
        source = (Path(__file__).parent / "mock_program.py").read_text()
        for name in ("primjit", "primjit-bench-gpu", "compute-sanitizer"):
            (folder / "bin" / name).write_text(f"#!{sys.executable} -S\n{source}")
            (folder / "bin" / name).chmod(0o755)
        path = f"{folder / 'bin'}:{os.environ['PATH']}"
        self.env = {"PATH": path, "CUDA_HOME": str(folder)}

    def run(self, *options, actions=None, gpu="Mock H100", needs_wheel=False, folder="results"):
        plan = {"suite": SUITE, "actions": actions or {}, "gpu": gpu, "needs_wheel": needs_wheel}
        (self.folder / "plan.json").write_text(json.dumps(plan))
        (self.folder / "events.jsonl").write_text("")
        # With -S, the runner has nothing but the standard library.
        command = [sys.executable, "-S", self.folder / "run"]
        return self.run_kit(command, *options, folder=folder, env=self.env)

    def events(self, key="case"):
        """Of each case that the last run started."""
        lines = (self.folder / "events.jsonl").read_text().splitlines()
        return [json.loads(line)[key] for line in lines]

    def await_end_of_hang(self):
        """Never returns if the hung process or its child was left alive."""
        with open(self.folder / "hang.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)


@pytest.fixture
def kit(tmp_path, run_kit):
    return MockKit(tmp_path / "a kit", run_kit)


def test_cases_share_a_process_until_one_fails(kit):
    run = kit.run(*CONFORMANCE)
    assert (run.status, run.state("conformance"), run.state("bench")) == (0, "4 passed", "not run")
    assert kit.events() == [ONE, TWO, THREE, FIVE]
    assert len(set(kit.events("process"))) == 1
    names = {file.name for file in run.folder.iterdir()}
    assert names == {"results.jsonl", "log.txt", "report.md", "bench.json"}


@pytest.mark.parametrize(
    ("action", "reason"),
    [
        ("crash", "the process was killed by signal 9 (Killed): last words"),
        ("hang", "no result after 3 s"),
        ("fault", "illegal address"),
        ("exit quietly", "the process ended without a result"),
    ],
)
def test_a_failure_costs_only_its_own_case(kit, action, reason):
    run = kit.run(*CONFORMANCE, "--step", "large", "--case-limit", "3", actions={TWO: action})
    expected = {ONE: "passed", TWO: f"failed: {reason}", THREE: "passed", FIVE: "passed"}
    assert run.verdicts("conformance") == expected
    assert (run.status, run.state("large")) == (1, "1 passed")
    assert f"FAILED conformance: {TWO}: {reason}" in run.output
    assert f"== conformance: {TWO}: failed" in run.text("log.txt")
    kit.await_end_of_hang()


def test_a_failure_after_the_last_result_is_noticed(kit):
    run = kit.run(*CONFORMANCE, actions={FIVE: "fail at exit"})
    assert run.state("conformance") == "3 passed, 1 FAILED"
    assert "then exited with status 9" in run.verdicts("conformance")[FIVE]


def test_a_missing_program_fails_only_its_own_step(kit):
    run = kit.run("--step", "basics", "--step", "driver", "--step", "large")
    assert run.state("basics") == "1 passed, 1 FAILED"
    assert run.state("driver").startswith("FAILED: cannot start")
    assert (run.status, run.state("large")) == (1, "1 passed")


def test_a_benchmark_keeps_its_other_rows(kit):
    actions = {"b, 2^28": "crash", "c, 2^28": "hang", "d, 2^28": "fault"}
    # This takes longer than a case may, but shows that it is getting on.
    actions["a, 2^28"] = "compile slowly"
    run = kit.run("--step", "bench", "--case-limit", "3", actions=actions)
    assert run.state("bench") == "2 passed, 3 FAILED"
    assert "over 2 rows, the geometric mean of our advantage is 1.414" in run.output
    assert "| a, 2^28 | 8.00 G items/s | CUB | 2.00 G items/s | 4.00x |" in run.text("report.md")
    rows = json.loads(run.text("bench.json"))["rows"]
    assert [(row["measure"], row["advantage"]) for row in rows] == [("a", 4), ("e", 0.5)]


def test_checks_share_the_gpu_and_timed_steps_do_not(kit):
    # Each end of the pipe waits for the other, so these pass only if they run at the same time.
    os.mkfifo(kit.folder / "meeting")
    actions = dict.fromkeys([ONE, FIVE], "wait for company")
    assert kit.run("--step", "conformance", "--jobs", "4", actions=actions).status == 0
    kit.run("--step", "bench", "--jobs", "4")
    assert len(set(kit.events("process"))) == 1
    prefixes = ("bench", "host", "tune", "rows", "first")
    timed = [step for step in STEPS if step.name.startswith(prefixes)]
    assert {step.most_jobs for step in timed} == {1}


def test_a_rerun_skips_what_passed_and_retries_failures_last(kit):
    kit.run(*CONFORMANCE, actions={TWO: "crash"})
    run = kit.run(*CONFORMANCE, "--step", "large")
    assert kit.events() == [SEVEN, TWO]
    assert (run.status, run.state("conformance")) == (0, "4 passed")
    kit.run(*CONFORMANCE, "--again", "--filter", "b:")
    assert kit.events() == [THREE, FIVE]


@pytest.mark.parametrize(
    ("action", "options", "status"),
    [("hang", ["--budget", "4"], 3), ("stop the kit", [], 3), ("kill the kit", [], -9)],
)
def test_a_run_that_is_cut_short_goes_on_elsewhere(kit, action, options, status):
    kit.run(*CONFORMANCE, "--filter", "a:")
    first = kit.run(*CONFORMANCE, "--step", "large", *options, actions={THREE: action})
    assert first.status == status
    assert first.verdicts("conformance") == {ONE: "passed", TWO: "passed"}
    if action != "kill the kit":
        assert first.state("conformance") == "2 passed, 2 not run"
        assert "The run is unfinished" in first.output
    kit.await_end_of_hang()

    with open(first.folder / "results.jsonl", "a") as results:
        results.write('{"step": "half a li')
    (kit.folder / "build-id").write_text("second\n")
    resume = ("--resume", first.folder / "results.jsonl")
    second = kit.run(*CONFORMANCE, *resume, folder="elsewhere")
    assert kit.events() == [THREE, FIVE]
    assert (second.status, second.state("conformance")) == (0, "4 passed")
    assert "2 of the results are from an earlier run, of build first" in second.output
    assert kit.run(*CONFORMANCE).state("conformance") == "4 passed"
    assert kit.run(*CONFORMANCE).status == 0
    assert kit.events() == []


def test_a_step_that_outlasts_its_limit_lets_the_others_go_first(kit):
    with open(kit.folder / "python/kit/steps.py", "a") as steps:
        steps.write("next(step for step in STEPS if step.name == 'conformance').limit = 1\n")
    run = kit.run(*CONFORMANCE, "--step", "large", "--case-limit", "3", actions={ONE: "hang"})
    assert kit.events() == [ONE, SEVEN, TWO, THREE, FIVE]
    assert run.state("conformance") == "3 passed, 1 FAILED"


def test_a_rehearsal_is_marked_and_does_not_count_on_a_gpu(kit):
    steps = ("--step", "bench", "--step", "tune-4", "--small", "--sample", "1")
    run = kit.run(*steps, gpu="Emulated sm_90")
    assert "advantage" not in run.output
    for text in (run.output, run.text("report.md"), run.text("bench.json")):
        assert "no measurement" in text
    kit.run(*steps)
    assert kit.events() == ["a, 2^14", "tune"]


def test_winners_are_printed_as_rows_and_kept_from_the_other_steps(kit):
    run = kit.run("--step", "large", "--step", "tune-4", "--filter", "s", "--sample", "9")
    assert re.search(r"\n  \{cuda, 90, 384, 80, 250\}, +// scan.cpp scan_table: 1.25 ", run.output)
    assert "{Target::Family::cuda, 90, 384, 80, 250}," in run.text("report.md")
    suite_store, *tuning_stores = kit.events("store")
    assert tuning_stores
    assert suite_store not in tuning_stores


def test_every_tuning_table_is_tuned():
    tables = [
        f"{file.name} {name}"
        for file in (ROOT / "runtime/primitives").rglob("*.[ch]pp")
        for name in re.findall(r"std::array<TuningRow, \d+> (\w+)", file.read_text())
    ]
    assert sorted(tables) == sorted(TABLES)


@pytest.mark.parametrize(
    ("tool", "finding"), [("memcheck", "Invalid __global__ read"), ("racecheck", "Error: Race")]
)
def test_only_a_clean_summary_passes_a_sanitizer(kit, tool, finding):
    actions = {TWO: "finding", THREE: "no summary", FIVE: "unsupported"}
    verdicts = kit.run("--step", tool, "--jobs", "1", actions=actions).verdicts(tool)
    assert kit.events()[:5] == ["control", ONE, THREE, TWO, FIVE]
    assert verdicts["control: a planted bug is reported"] == verdicts[ONE] == "passed"
    assert verdicts[TWO].startswith(f"failed: {finding}")
    assert verdicts[THREE].startswith("failed: compute-sanitizer printed no summary")
    assert verdicts[FIVE].startswith("skipped")

    blind = kit.run("--step", tool, "--again", "--filter", "control", actions={"control": "miss"})
    assert f"{tool} missed the planted bug" in blind.output


@pytest.mark.parametrize(("action", "status"), [("miss", 1), ("unsupported", 0)])
def test_a_sanitizer_whose_control_does_not_pass_runs_nothing_else(kit, action, status):
    run = kit.run("--step", "memcheck", actions={"control": action})
    assert (run.status, kit.events()) == (status, ["control"])
    assert run.verdicts("memcheck")[ONE] == "skipped: the control did not pass"
    assert kit.run("--step", "memcheck").verdicts("memcheck")[ONE] == "passed"


def test_a_step_whose_tool_is_missing_is_skipped(kit):
    (kit.folder / "bin/compute-sanitizer").unlink()
    kit.env["PATH"] = str(kit.folder / "bin")
    steps = ("--step", "memcheck", "--step", "torch")
    run = kit.run(*steps)
    assert run.state("memcheck").startswith("skipped: compute-sanitizer is neither")
    assert run.state("torch").startswith("skipped: the kit has no extension for Python")
    (kit.folder / "python/primjit").mkdir()
    (kit.folder / "python/primjit" / f"_core.{sys.implementation.cache_tag}-any.so").touch()
    run = kit.run(*steps)
    assert run.state("torch").endswith("has no numpy")
    assert (run.status, kit.events()) == (0, [])


def test_nvrtc_is_found_in_a_wheel(kit, tmp_path):
    run = kit.run("--step", "large", needs_wheel=True)
    assert run.status == 2
    assert "cannot find NVRTC" in run.output
    wheel = tmp_path / "site-packages/nvidia/cu13/lib"
    wheel.mkdir(parents=True)
    (wheel / "libnvrtc.so.13").touch()
    kit.env["PYTHONPATH"] = str(tmp_path / "site-packages")
    assert kit.run("--step", "large", needs_wheel=True).status == 0
    assert kit.events("nvrtc") == [str(wheel)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--step", "benhc"], "invalid choice"),
        (["--budget", "0"], "0 is not more than 0"),
        (["--jobs", "0"], "0 is less than 1"),
        (["--resume", "absent.jsonl"], "cannot read absent.jsonl"),
        (["--resume", "a kit/build-id"], "holds no results"),
        (["--step", "large", "--filter", "nothing"], "No case has 'nothing'"),
    ],
)
def test_a_wrong_option_is_named(kit, options, message):
    run = kit.run(*options)
    assert run.status == 2
    assert message in run.output


def test_without_a_gpu_the_steps_can_only_be_listed(kit):
    run = kit.run(gpu=None)
    assert run.status == 2
    assert "cannot load the NVIDIA driver" in run.output
    listing = kit.run("--list", gpu=None).output
    assert [line.split()[0] for line in listing.splitlines()] == [step.name for step in STEPS]
