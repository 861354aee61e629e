"""W&B: offline runs read back, and a server on loopback that stops answering."""

import json
import os
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from helpers import probe, refusal, run, start, succeed, wait_for

from plantsynth.common.files import read_csv
from plantsynth.runs.loggers import choose_mode
from plantsynth.runs.processes import Child, start_fork_server


def wandb_records(folder):
    """For each attempt, the records of its offline run."""
    from wandb.proto.wandb_internal_pb2 import Record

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
def test_the_mode_follows_the_login_without_a_prompt(key, mode, tmp_path):
    """Only the choice is made: no run starts."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("WANDB")}
    environment |= {"HOME": str(tmp_path)} | ({"WANDB_API_KEY": key} if key else {})
    start_fork_server()
    assert Child(partial(mode_in, environment), "forkserver").collect() == (mode, 0)


@pytest.fixture
def outage(monkeypatch, tmp_path):
    """Points W&B at a loopback server, which lets `runs` runs begin and refuses all else."""

    class Server(BaseHTTPRequestHandler):
        runs = 0

        def do_POST(self):
            is_start = b"upsertBucket" in self.rfile.read(int(self.headers["Content-Length"]))
            answers = is_start and Server.runs > 0
            Server.runs -= answers
            project = {"id": "p", "name": "plantsynth", "entity": {"id": "e", "name": "lab"}}
            bucket = {"id": "b", "name": "run", "displayName": "run", "project": project}
            body = json.dumps({"data": {"upsertBucket": {"bucket": bucket}, "model": None}})
            is_query = Server.runs > 0 and self.path == "/graphql"
            self.send_response(200 if answers or is_query else 503)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    start_fork_server()  # now, since later tests' jobs inherit its environment
    with ThreadingHTTPServer(("127.0.0.1", 0), Server) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.delenv("WANDB_MODE")
        monkeypatch.setenv("HOME", str(tmp_path))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("WANDB_API_KEY", "0" * 40)
        monkeypatch.setenv("WANDB_BASE_URL", f"http://127.0.0.1:{server.server_port}")
        yield Server
        server.shutdown()


@pytest.mark.parametrize("runs", [0, 1])
def test_an_outage_costs_no_result(arguments, outage, runs, tmp_path):
    outage.runs, out = runs, tmp_path / "out"
    waits = "logger.settings.init_timeout=4", "logger.settings.finish_timeout=4"
    process = start(*arguments("judge"), "logger=wandb", *waits, f"out={out}")
    try:
        if runs:  # the results come first, and then the wait for the uploads
            wait_for((out / "results.json").exists, process)
            assert process.poll() is None
        output = process.communicate()
    finally:
        process.kill()
    assert process.poll() == 0 and (out / "results.json").exists(), output
    assert ("logged offline" in output) == (runs == 0), output
