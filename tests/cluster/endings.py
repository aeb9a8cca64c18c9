"""However one of three ranks ends, the job ends: either the other two catch an error, or mpirun stops them."""

import subprocess
import sys

# What the other ranks catch. None where no code of the rank runs to tell them.
ENDINGS: dict[str, str | None] = {
    "return": "rank 1 left the cluster while other ranks went on",
    "finalise": "rank 1 left the cluster while other ranks went on",
    "second-cluster": "rank 1 left the cluster while other ranks went on",
    "throw": "rank 1 left the cluster with an exception",
    "other-thread": "rank 1 left the cluster with an exception",
    "exit": None,
    "kill": None,
}


def main() -> int:
    program, *mpirun = sys.argv[1:]
    wrong = 0
    for ending, message in ENDINGS.items():
        command = [*mpirun, "-n", "3", program, ending]
        job = subprocess.run(command, capture_output=True, text=True, timeout=90, check=False)
        if message is None:
            right = job.returncode != 0 and "rank 1" in job.stderr
        else:
            right = job.returncode == 0 and job.stdout.count(message) == 2
        if ending == "other-thread":
            right = right and "grants less than MPI_THREAD_SERIALIZED" in job.stdout
        if not right:
            wrong += 1
            print(f"{ending}: status {job.returncode}\n{job.stdout}{job.stderr}")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
