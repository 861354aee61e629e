"""W&B: offline runs read back, and what an outage would cost."""

import json
import os
import select
import socket
from functools import partial

import pytest
import wandb
from helpers import probe, refusal, run, succeed
from wandb.proto.wandb_internal_pb2 import Record

from plantsynth.common.files import read_csv
from plantsynth.runs.loggers import choose_mode
from plantsynth.runs.processes import Child, start_fork_server


def wandb_records(folder):
    """For each attempt, the records of its offline run."""
    attempts = []
    for file in sorted(folder.glob("wandb/offline-run-*/*.wandb")):
        # LevelDB's log format: blocks of 32 KiB, and fragments behind 7-byte headers.
        content, place, pending, records = file.read_bytes(), 7, b"", []
        while place + 7 <= len(content):
            if (left := -place % 32768) and left < 7:
                place += left
                continue
            length, kind = (
                int.from_bytes(content[place + 4 : place + 6], "little"),
                content[place + 6],
            )
            pending += content[place + 7 : place + 7 + length]
            place += 7 + length
            if kind in (1, 4):
                records.append(Record.FromString(pending))
                pending = b""
        attempts.append(records)
    return attempts


def of_kind(records, kind):
    return [getattr(record, kind) for record in records if record.HasField(kind)]


def items(entries):
    return {
        entry.key or "/".join(entry.nested_key): json.loads(entry.value_json) for entry in entries
    }


def test_wandb_mirrors_a_resumed_job_as_one_run(arguments, trained, tmp_path):
    trigger, out = tmp_path / "trigger", tmp_path / "sweep"
    trigger.touch()
    words = [*arguments("wacgan_info"), "logger=wandb", f"judge={trained('judge')}", "split=0"]
    words += ["-m", probe("Stop", step=2, trigger=trigger), f"out={out}"]
    assert run(*words).exit_code == 1
    succeed(*words)
    (folder,) = out.glob("wacgan*")
    attempts = wandb_records(folder)
    runs = [of_kind(records, "run")[0] for records in attempts]
    assert len(runs) == 2 and runs[0].run_id == runs[1].run_id
    assert runs[0].run_group == "sweep"
    config = [entry for each in of_kind(attempts[0], "config") for entry in each.update]
    assert items(config).items() >= {"split": 0, "experiment": "wacgan_info"}.items()
    assert [of_kind(records, "exit")[0].exit_code for records in attempts] == [143, 0]
    assert of_kind(attempts[0], "metric")[-1].step_metric == "trainer/global_step"

    history = [items(row.item) for records in attempts for row in of_kind(records, "history")]
    sent = {
        (row["trainer/global_step"], key): value for row in history for key, value in row.items()
    }
    for row in read_csv(folder / "metrics.csv"):
        assert sent[int(row["step"]), row["name"]] == pytest.approx(float(row["value"]))
    keys = " ".join(key for _, key in sent)
    for name in ("figures/samples", "figures/confusion", "tables/confusion", "tables/filtering"):
        assert name in keys


def test_a_failed_job_shows_as_failed(arguments, tmp_path):
    refusal(*arguments("judge"), "logger=wandb", probe("Poison", step=0), f"out={tmp_path}")
    (records,) = wandb_records(tmp_path)
    assert of_kind(records, "exit")[0].exit_code == 1


def mode_in(environment):
    os.environ.clear()
    os.environ.update(environment)
    return choose_mode("auto")


@pytest.mark.parametrize(("key", "mode"), [(None, "offline"), ("0" * 40, "online")])
def test_the_mode_follows_the_login_without_a_prompt_or_a_request(key, mode, tmp_path):
    """Only the choice is made: no run starts."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("WANDB")}
    environment |= {"HOME": str(tmp_path), "NO_PROXY": "127.0.0.1"}
    environment |= {"WANDB_ERROR_REPORTING": "false"} | ({"WANDB_API_KEY": key} if key else {})
    start_fork_server()
    with socket.create_server(("127.0.0.1", 0)) as server:
        environment["WANDB_BASE_URL"] = f"http://127.0.0.1:{server.getsockname()[1]}"
        assert Child(partial(mode_in, environment), "forkserver").collect() == (mode, 0)
        called, _, _ = select.select([server], [], [], 0)
    assert not called


def test_a_run_that_wandb_cannot_start_is_logged_offline(arguments, tmp_path, monkeypatch, capsys):
    start_run = wandb.init

    def unreachable(**options):
        if options["mode"] != "offline":
            raise wandb.errors.CommError("timed out")
        return start_run(**options)

    monkeypatch.setattr("wandb.init", unreachable)
    monkeypatch.setattr("plantsynth.runs.loggers.choose_mode", lambda _: "online")
    words = *arguments("judge"), "logger=wandb", f"out={tmp_path}"
    assert "try logger.mode=offline" in refusal(*words, "logger.mode=online")
    succeed(*words)
    assert "(timed out), so this run is logged offline" in "".join(capsys.readouterr())
    (records,) = wandb_records(tmp_path)
    assert of_kind(records, "history")


def test_the_results_are_saved_before_a_limited_wait_for_uploads(arguments, tmp_path, monkeypatch):
    finish, seen = wandb.finish, []

    def watched(exit_code):
        seen.append(((tmp_path / "results.json").exists(), wandb.run.settings.finish_timeout))
        finish(exit_code)

    monkeypatch.setattr("wandb.finish", watched)
    succeed(*arguments("judge"), "logger=wandb", f"out={tmp_path}")
    assert seen == [(True, 60)]
