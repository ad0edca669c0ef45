"""The peer of `scopestats summary` on a pool: DuckDB finds its peak alone, on two threads."""

import json
import sys
import time

import duckdb

QUERY = """
    WITH changes AS (
        SELECT _seq, coalesce(_size, -lag(_size) OVER (PARTITION BY _block ORDER BY _seq)) AS change
        FROM read_ndjson(?, columns = {_seq: 'UBIGINT', _block: 'UBIGINT', _size: 'BIGINT'})
        WHERE _seq IS NOT NULL
    )
    SELECT max(level) FROM (SELECT sum(change) OVER (ORDER BY _seq) AS level FROM changes)
"""

connection = duckdb.connect(config={"threads": 2})
connection.execute("SET enable_progress_bar = false")
start = time.perf_counter()
[(peak,)] = connection.execute(QUERY, [sys.argv[1]]).fetchall()
json.dump({"seconds": time.perf_counter() - start, "peak": peak}, sys.stdout)
