"""DuckDB, with the job rewritten in SQL."""

import duckdb

from benchmarks.functions import PATTERN
from benchmarks.runners import OTHER_SPACES, Task, query_for

LINES = "read_csv($input, columns={'line': 'VARCHAR'}, delim='\x01\x02', quote='', header=false, auto_detect=false)"
TABLES = {"jsonl": "read_ndjson($input)", "csv": "read_csv($input)", "parquet": "read_parquet($input)"}

# Splitting at a regular expression is slow, so only the lines that need it pay.
PIECES = f"""string_split(
    CASE WHEN regexp_matches(line, '[{OTHER_SPACES}]') THEN regexp_replace(line, '[{OTHER_SPACES}]', ' ', 'g')
    ELSE line END, ' ')"""

QUERIES = {
    "wordcount": f"""
        SELECT word, count(*) FROM (SELECT unnest({PIECES}) AS word FROM source) WHERE word <> '' GROUP BY word""",
    "bigrams": f"""
        WITH lines AS (SELECT list_filter({PIECES}, lambda piece: piece <> '') AS words FROM source)
        SELECT a, b, count(*) FROM (SELECT unnest(words[:-2]) AS a, unnest(words[2:]) AS b FROM lines) GROUP BY a, b""",
    "sort": "SELECT line FROM source ORDER BY line",
    "grep": f"SELECT line FROM source WHERE regexp_matches(line, '{PATTERN}')",
    "count": "SELECT page, count(*) FROM source GROUP BY page",
}


def main(task: Task) -> None:
    # A parameter would do, but binding one makes DuckDB import pandas.
    source = TABLES.get(task.workload.format, LINES).replace("$input", literal(task.input))
    query = f"WITH source AS (FROM {source}) FROM ({QUERIES[query_for(task.name) or '']})"
    parts = "" if task.workload.sort else ", PER_THREAD_OUTPUT, FILE_EXTENSION 'tsv'"
    with duckdb.connect(config={"threads": task.workers}) as connection:
        connection.execute(f"COPY ({query}) TO {literal(task.output)} (HEADER false, DELIMITER '\t', QUOTE ''{parts})")


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


if __name__ == "__main__":
    main(Task.from_command_line())
