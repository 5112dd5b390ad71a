"""A stage that kills its worker on the job "poison"."""

import os
import signal


class Killer:
    def __init__(self, device):
        pass

    def __call__(self, job):
        if job == "poison":
            os.kill(os.getpid(), signal.SIGKILL)
        yield job
