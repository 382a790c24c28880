"""minimr through its API, and the `job` that its command line loads."""

import minimr
from benchmarks.runners import SCHEDULER, Task
from benchmarks.workloads import RECORD_SIZE, WORKLOADS


def job(name: str) -> minimr.Job:
    workload = WORKLOADS[name]
    formats = {
        "lines": minimr.Lines,
        "files": minimr.Files,
        "jsonl": minimr.Jsonl,
        "fixed": lambda: minimr.Fixed(RECORD_SIZE),
        "csv": lambda: minimr.Csv(workload.columns),
        "parquet": lambda: minimr.Parquet(workload.columns),
    }
    return minimr.Job(
        minimr.batched(workload.map) if workload.batched else workload.map,
        minimr.identity if workload.sort else workload.reduce,
        combine=workload.combine,
        order_by=workload.order_by,
        format=formats[workload.format](),
    )


if __name__ == "__main__":
    task = Task.from_command_line()
    output, output_format = task.minimr_output
    job(task.name).run(task.input, output, output_format=output_format, workers=SCHEDULER or task.workers)
