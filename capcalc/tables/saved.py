"""From a file of saved results to the tasks that verify them."""

from pathlib import Path

from capcalc.basics.errors import InputError
from capcalc.commands import VERIFY
from capcalc.tables.ranges import require_few_rows
from capcalc.tables.records import Record, is_json, json_records
from capcalc.tables.table import Table, Task


def saved_results(text: str, source: str | Path) -> Table:
    if not is_json(text):
        raise InputError(
            f"{source} is not JSON or JSON Lines: verify needs the path, so save results with --format json or jsonl"
        )
    count = sum(1 for _ in json_records(text))
    require_few_rows(count)
    if not count:
        raise InputError(f"{source} holds no results")

    def task(record: Record) -> Task:
        options = {"record": record.cells, "source": record.line, "checked": record.cells.get("command")}
        return Task(
            VERIFY.name,
            options,
            {},
            record.line if count > 1 else None,
            InputError(record.fault) if record.fault else None,
        )

    names = VERIFY.input_names
    return Table(
        map(task, json_records(text)),
        count,
        [VERIFY],
        names,
        names * (count > 1),
        is_single=count == 1,
        sources=[Path(source)],
    )
