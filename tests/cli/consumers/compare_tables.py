"""Checks a Parquet export, read by DuckDB, and a CSV export against their jsonl."""

import csv
import json
import sys
from pathlib import Path

import duckdb

trace, parquet_path, csv_path = map(Path, sys.argv[1:])
records = [json.loads(line) for line in trace.read_text(encoding="utf-8").splitlines()[1:]]
table = duckdb.read_parquet(str(parquet_path))
columns = table.columns
with csv_path.open(encoding="utf-8", newline="") as file:
    for record, row, texts in zip(records, table.fetchall(), csv.DictReader(file), strict=True):
        expected = {"unwound": False, "_run": 0} | record
        found = {key: value for key, value in zip(columns, row, strict=True) if value is not None}
        assert found == expected, (found, expected)
        spelled = {key: str(value) for key, value in expected.items()} | {"unwound": "false"}
        assert {key: text for key, text in texts.items() if text} == spelled, (texts, spelled)
print(f"{len(records)} rows agree")
