#!/usr/bin/env python3
"""Submits a job to Ray, prints its log, and exits with 0 only if the job has succeeded.

`ray job submit` also exits with 0 when a job was stopped, so a scheduler would raise no alarm. This needs only Ray.
"""

import argparse
import asyncio
import shlex
import sys
from pathlib import Path

import yaml
from ray.job_submission import JobStatus, JobSubmissionClient


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--address", help="the URL of Ray's dashboard. The default is RAY_ADDRESS, or the local Ray")
    parser.add_argument("--working-dir", help="a folder to upload, in which the job starts")
    parser.add_argument("--runtime-env", type=Path, help="a YAML file with Ray's runtime environment")
    parser.add_argument("command", nargs="+", help="the job and its arguments, after --")
    arguments = parser.parse_args()

    runtime_env = yaml.safe_load(arguments.runtime_env.read_text()) if arguments.runtime_env else {}
    if arguments.working_dir:
        runtime_env["working_dir"] = arguments.working_dir
    client = JobSubmissionClient(arguments.address)
    job_id = client.submit_job(entrypoint=shlex.join(arguments.command), runtime_env=runtime_env)
    print(f"Submitted the job {job_id}.", flush=True)
    asyncio.run(print_log(client, job_id))

    job = client.get_job_info(job_id)
    if job.status != JobStatus.SUCCEEDED:
        sys.exit(f"The job {job_id} did not succeed. Its status is {job.status}. {job.message or ''}")


async def print_log(client: JobSubmissionClient, job_id: str) -> None:
    async for lines in client.tail_job_logs(job_id):
        print(lines, end="", flush=True)


if __name__ == "__main__":
    main()
