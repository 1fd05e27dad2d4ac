"""Evolves a table with deltalake, and keeps its log. Run by scripts/judge delta."""
import shutil
import sys
import tempfile
from pathlib import Path

import pyarrow
from deltalake import DeltaTable, Field, Schema, TableFeatures, write_deltalake

home = tempfile.TemporaryDirectory()
path = Path(home.name) / "orders"
row = {"id": 1, "customer_id": 7, "total": 2.5, "day": "2026-01-01", "address": {"city": "Leeds"}}


def write(rows: list[dict[str, object]], **options: object) -> None:
    write_deltalake(path, pyarrow.Table.from_pylist(rows), **options)


write([row])                                                                                       # 0
write([row], mode="append")                                                                        # 1
write([row := row | {"coupon": "A"}], mode="append", schema_mode="merge")                          # 2
write([row | {"cutsomer_id": 7}], mode="append", schema_mode="merge")                              # 3
write([row | {"lines": [{"sku": "a", "quantity": 1}]}], mode="append", schema_mode="merge")      # 4
DeltaTable(path).alter.add_constraint({"positive": "total > 0"})                                   # 5
DeltaTable(path).create_checkpoint()
write([row], mode="append", schema_mode="merge")                                                   # 6
DeltaTable(path).alter.drop_constraint("positive")                                                 # 7
DeltaTable(path).alter.set_column_metadata("total", {"comment": "In pounds"})                      # 8
write([{"id": "a", "customer_id": 7, "total": 2.5, "day": "2026-01-01"}], mode="overwrite", schema_mode="overwrite")  # 9
DeltaTable(path).alter.add_feature(TableFeatures.DeletionVectors, allow_protocol_versions_increase=True)  # 10

made = Path(home.name) / "generated"
for mode, factor, partitions in (("error", 2, None), ("overwrite", 3, ["id"])):
    doubled = Field("scaled", "long", metadata={"delta.generationExpression": f"id * {factor}"})
    DeltaTable.create(made, Schema([Field("id", "long"), doubled]), mode=mode, partition_by=partitions)

for table in (path, made):
    shutil.rmtree(Path(sys.argv[1]) / table.name, ignore_errors=True)
    shutil.copytree(table / "_delta_log", Path(sys.argv[1]) / table.name / "_delta_log")
for commit in Path(sys.argv[1]).glob("*/_delta_log/*.json"):
    commit.write_text(commit.read_text().replace(f"file://{home.name}", "s3://lake"))
