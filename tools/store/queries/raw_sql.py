"""Run a user's own SQL, which may only read, and only for so long."""

import math
import sqlite3
import time
from typing import TypedDict

from errors import BadInput
from store.index import Index

SQL_SECONDS = 10


class Table(TypedDict):
    total: int
    offset: int
    columns: list[str]
    rows: list[list[object]]


def read(index: Index, sql: str, offset: int, limit: int) -> Table:
    connection = index.database.connection
    deadline = time.monotonic() + SQL_SECONDS
    # The full-text table issues this pragma itself; `query_only` is what stops every write.
    forbidden = (sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_PRAGMA, sqlite3.SQLITE_TRANSACTION)
    connection.execute("PRAGMA query_only = ON")
    longest = connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 2**25)
    connection.set_authorizer(
        lambda action, name, *_: int(action in forbidden and name != "data_version")
    )
    connection.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
    try:
        cursor = connection.execute(sql)
        rows, total = [], 0
        for total, row in enumerate(cursor, 1):
            if offset < total <= offset + limit:
                rows.append([*map(_as_json, row)])
    except (sqlite3.OperationalError, sqlite3.ProgrammingError, sqlite3.DataError) as error:
        raise _bad_sql(error) from None
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_AUTH:
            raise _bad_sql(error) from None
        raise
    finally:
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, longest)
        connection.set_authorizer(None)
        connection.set_progress_handler(None, 0)
        connection.execute("PRAGMA query_only = OFF")
    columns = [column[0] for column in cursor.description or ()]
    return {"total": total, "offset": offset, "columns": columns, "rows": rows}


def _as_json(cell: object) -> object:
    """JSON has neither bytes nor infinity, so those become text."""
    if isinstance(cell, bytes):
        return cell.hex()
    if isinstance(cell, float) and math.isinf(cell):
        return "Inf" if cell > 0 else "-Inf"
    return cell


def _bad_sql(error: sqlite3.Error) -> BadInput:
    fix = f"Give one SELECT over entries, edges or events that ends within {SQL_SECONDS} seconds."
    return BadInput(f"The SQL was not run to its end: {error}.", fix)
