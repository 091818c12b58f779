"""People's CSV files, as spreadsheets and R save them."""

from cisbop.spreadsheets.reading import parse_table, read_table
from cisbop.spreadsheets.table import Header, Table

__all__ = ["Header", "Table", "parse_table", "read_table"]
