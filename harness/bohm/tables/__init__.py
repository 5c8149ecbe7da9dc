"""The one place that reads users' files: tables, pass matrices and hierarchies."""

from bohm.tables.fields import parse_columns
from bohm.tables.hierarchies import read_hierarchy
from bohm.tables.matrix import PassMatrix
from bohm.tables.reading import TableSource, read_table
from bohm.tables.table import InputTable

__all__ = ["InputTable", "PassMatrix", "TableSource", "parse_columns", "read_hierarchy", "read_table"]
