"""Evolves a table with pyiceberg, and keeps its metadata after each step. Run by scripts/judge iceberg."""
import json
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import pyarrow
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.schema import Schema
from pyiceberg.transforms import BucketTransform, DayTransform
from pyiceberg.types import (DecimalType, DoubleType, FloatType, IntegerType, ListType, LongType, NestedField, StringType, StructType,
                             TimestampType)

out = Path(sys.argv[1])
shutil.rmtree(out, ignore_errors=True)
out.mkdir(parents=True)
home = tempfile.TemporaryDirectory()
catalog = SqlCatalog("lake", uri=f"sqlite:///{home.name}/catalog.db", warehouse=f"file://{home.name}")
catalog.create_namespace("sales")
table = catalog.create_table("sales.orders", properties={"format-version": "1"}, schema=Schema(
    NestedField(1, "id", LongType(), required=True),
    NestedField(2, "quantity", IntegerType()),
    NestedField(3, "total", DecimalType(9, 2)),
    NestedField(4, "note", StringType()),
    NestedField(5, "placed", TimestampType()),
    NestedField(6, "address", StructType(NestedField(8, "city", StringType()), NestedField(9, "zip", StringType()))),
    NestedField(7, "weights", ListType(10, FloatType(), element_required=False)),
    NestedField(11, "shop", StringType(), required=True),
))


def keep(name: str) -> None:
    text = Path(table.metadata_location.removeprefix("file://")).read_text().replace(f"file://{home.name}", "s3://lake")
    (out / f"{len(list(out.iterdir())):02}-{name}.metadata.json").write_text(json.dumps(json.loads(text)) + "\n")


def step(name: str, change: Callable[[], object]) -> None:
    change()
    keep(name)


def identify(*names: str) -> None:
    with table.update_schema() as update:
        update.set_identifier_fields(*names)


keep("create")
step("append", lambda: table.append(pyarrow.Table.from_pylist([{"id": 1, "shop": "a"}], schema=table.schema().as_arrow())))
step("upgrade", lambda: table.transaction().upgrade_table_version(2).commit_transaction())
step("add", lambda: table.update_schema().add_column("coupon", StringType()).commit())
step("rename", lambda: table.update_schema().rename_column("total", "amount").commit())
step("rename-nested", lambda: table.update_schema().rename_column("address.city", "town").commit())
step("promote", lambda: table.update_schema().update_column("quantity", LongType()).update_column("amount", DecimalType(12, 2))
     .update_column("weights.element", DoubleType()).commit())
step("drop-and-add", lambda: table.update_schema().delete_column("note").add_column("note", StringType()).commit())
step("drop-nested", lambda: table.update_schema().delete_column("address.zip").commit())
step("optional", lambda: table.update_schema().make_column_optional("shop").commit())
step("identify", lambda: identify("id"))
step("unidentify", identify)
step("partition", lambda: table.update_spec().add_field("placed", DayTransform()).add_field("id", BucketTransform(8)).commit())
step("rename-partition-source", lambda: table.update_schema().rename_column("placed", "placed_at").commit())
step("move", lambda: table.update_schema().move_first("coupon").commit())
step("doc", lambda: table.update_schema().update_column("coupon", doc="A code").commit())
step("forced-type", lambda: table.update_schema(allow_incompatible_changes=True).update_column("coupon", LongType()).commit())
step("property", lambda: table.transaction().set_properties({"history.expire.max-snapshot-age-ms": "1000", "comment": "Orders"}).commit_transaction())
