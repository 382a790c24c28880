"""PySpark's RDDs in local mode. Each partition is grouped in one call before `reduceByKey` sees it."""

import os
import sys
import tempfile
from operator import iadd

from pyspark import RDD, SparkConf, SparkContext

from benchmarks.functions import Pair
from benchmarks.runners import Task, reading, steps

MAX_PARTITION = 128 * 10**6


def start(task: Task) -> SparkContext:
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "2g",
        "spark.driver.extraJavaOptions": f'-Djava.io.tmpdir="{tempfile.gettempdir()}"',
        "spark.python.worker.memory": "4g",  # the default makes Python spill at 512 MB
        "spark.hadoop.fs.local.block.size": str(MAX_PARTITION),
        "spark.local.dir": tempfile.gettempdir(),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    return SparkContext(f"local[{task.workers}]", task.name, conf=SparkConf().setAll(list(settings.items())))


def mapped(spark: SparkContext, task: Task, partitions: int) -> RDD[Pair]:
    if task.workload.format in ("lines", "jsonl", "csv"):
        lines = spark.textFile(task.input, partitions)
        return lines.mapPartitions(lambda part: steps.mapped(task.workload, [(task.input, reading.parse(task, part))]))
    # Faster than `wholeTextFiles`, `binaryRecords` or a DataFrame's `rdd`, whose records all cross from the JVM.
    splits = spark.parallelize(reading.cut(task, partitions), partitions)
    return splits.mapPartitions(lambda part: steps.mapped(task.workload, reading.read_splits(task, part)))


def main(task: Task) -> None:
    partitions = task.workers * (os.path.getsize(task.input) // (task.workers * MAX_PARTITION) + 1)
    with start(task) as spark:
        pairs = mapped(spark, task, partitions)
        if task.workload.sort:
            pairs = pairs.sortByKey(numPartitions=partitions)
        elif task.workload.shuffles:
            partials = pairs.mapPartitions(lambda part: steps.grouped(task.workload, part).items())
            pairs = partials.reduceByKey(iadd, partitions).mapPartitions(
                lambda part: steps.reduced(task.workload, part)
            )
        # Many lines cross to the JVM as one element, to which it adds the last line feed.
        chunks = pairs.mapPartitions(lambda part: (chunk[:-1] for chunk in steps.encoded(task.workload, part)))
        chunks.saveAsTextFile(task.output)


if __name__ == "__main__":
    main(Task.from_command_line())
