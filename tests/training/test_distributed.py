import os
import socket
import subprocess
import sys

import torch
from helpers import tiny

import docevent
from docevent.models.lookup import find_model
from docevent.models.torch_runtime import load_network

# Runs the command line without tracing, and saves each process's final weights and first batch.
WORKER_SCRIPT = """
import os, sys, torch
from docevent.cli import main
from docevent.training import export
from docevent.training.trainer import Trainer

train_network = Trainer.train_network

def train_and_save(self, *arguments):
    state = train_network(self, *arguments)
    first_batch = [example.context.tokenized.token_ids.tolist() for example in self._get_batches(0)[0]]
    torch.save([self.network.state_dict(), first_batch], f"{os.environ['RANK']}.pt")
    return state

def raise_export_error(*_):
    raise torch.onnx.OnnxExporterError("unsupported operator")

Trainer.train_network, export.trace_stage = train_and_save, raise_export_error
main(sys.argv[1:])
"""


def test_accelerate_launch_shards_batches_and_saves_one_model(encoder, tmp_path):
    # With single-sentence documents, the selector's phase can have a loss in only one of the processes.
    documents = tiny.generate_corpus(40) + [docevent.Document("It rained.", events=[])] * 9
    docevent.write(documents, tmp_path / "train.jsonl")
    (tmp_path / "worker.py").write_text(WORKER_SCRIPT)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    launcher = "-m accelerate.commands.launch --multi_gpu --num_processes 2 --main_process_ip 127.0.0.1"
    command = (
        f"--main_process_port {port} worker.py train train.jsonl -o m --recipe ed3c --epochs 10 --device cpu"
    )
    settings = [f"--set={key}={value}" for key, value in tiny.FAST_SETTINGS.items()]
    result = subprocess.run(
        [sys.executable, *launcher.split(), *command.split(), "--encoder", encoder, *settings],
        cwd=tmp_path,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"},
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert result.returncode == 0, result.stderr
    assert (result.stdout.count("Saved"), result.stderr.count("Epoch 1 of")) == (1, 1)
    weights_by_rank, batch_by_rank = zip(
        *(torch.load(tmp_path / f"{rank}.pt") for rank in (0, 1)), strict=True
    )
    assert batch_by_rank[0] != batch_by_rank[1]
    saved_weights = load_network(find_model(tmp_path / "m")).state_dict()
    for weights in weights_by_rank:
        torch.testing.assert_close(weights, saved_weights, rtol=0, atol=0)
    assert tiny.get_spans(docevent.load(tmp_path / "m").detect("Ada met Bo.")) == [(4, 7, "Meet")]
