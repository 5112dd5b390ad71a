"""A Ray cluster of two nodes on this machine, each with one CPU, that takes jobs."""

import os
import secrets
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from pipelines.runs.executors.cluster import PRIVATE_ENVIRONMENT

from support.processes import (
    BIN,
    PATIENCE_S,
    ROOT,
    free_ports,
    kill_tree,
    newest,
    running,
    wait_for,
    wait_until_listening,
)


@dataclass
class Cluster:
    home: Path
    address: str
    environment: dict
    process: psutil.Process

    def submitted(self, *job, options=("--working-dir=.",)):
        command = [BIN / "ray", "job", "submit", f"--address={self.address}", *options, "--", *job]
        return running(
            command, cwd=ROOT, env=self.environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )

    def submit(self, *job, succeeds=True, **options):
        with self.submitted(*job, **options) as submission:
            log = submission.communicate(timeout=PATIENCE_S)[0]
        assert (submission.returncode == 0) == succeeds, log
        return log

    def kill_one(self, title):
        """As soon as there is one."""
        wait_for(lambda: newest(self.process, title)).kill()

    def kill_worker_node(self):
        kill_tree(newest(self.process, "--raylet_socket_name"))


@contextmanager
def two_nodes(home, more_environment=()):
    (home / "ray_bootstrap_config.yaml").write_text("{}")  # keeps Ray from asking cloud metadata addresses
    environment = os.environ | PRIVATE_ENVIRONMENT
    environment |= {
        "HOME": str(home),
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "GLOO_SOCKET_IFNAME": "lo",
    }
    environment.update(more_environment)
    ports = free_ports(3)
    command = [sys.executable, "-m", __name__, *map(str, ports)]
    with ExitStack() as stack:
        # A job joins the latest cluster in this folder, so each has its own. Sockets need the path to be short.
        environment["RAY_TMPDIR"] = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        options = {"env": environment, "cwd": ROOT / "tests", "stdout": subprocess.PIPE, "text": True}
        process = stack.enter_context(running(command, **options))
        assert any(line == "ready\n" for line in process.stdout)
        for port in ports:
            wait_until_listening(port)
        yield Cluster(home, f"http://127.0.0.1:{ports[0]}", environment, process)


if __name__ == "__main__":
    # `ray start --address` refuses to join a cluster that is bound to loopback.
    from ray import cluster_utils

    dashboard, *agents = map(int, sys.argv[1:])
    nodes = cluster_utils.Cluster()
    head = {"include_dashboard": True, "dashboard_host": "127.0.0.1", "dashboard_port": dashboard}
    # In a shared folder, this node would unpack a job's files anew under its running driver.
    worker = {"runtime_env_dir_name": "worker_runtime_resources"}
    for agent, role in zip(agents, (head, worker), strict=True):
        options = {"dashboard_agent_listen_port": agent, "include_log_monitor": False}
        nodes.add_node(num_cpus=1, object_store_memory=2**29, **options, **role)
    print("ready", flush=True)
    signal.pause()
