"""The peer of `scopestats summary`: DuckDB reads three columns of a trace, on two threads."""

import json
import sys
import time

import duckdb

QUERY = """
    SELECT site, count(*), sum(dur), max(dur)
    FROM read_ndjson(?, columns = {site: 'VARCHAR', phase: 'VARCHAR', dur: 'UBIGINT'})
    WHERE phase = 'end' GROUP BY site
"""

connection = duckdb.connect(config={"threads": 2})
connection.execute("SET enable_progress_bar = false")
start = time.perf_counter()
rows = connection.execute(QUERY, [sys.argv[1]]).fetchall()
json.dump({"seconds": time.perf_counter() - start, "rows": sorted(rows)}, sys.stdout)
