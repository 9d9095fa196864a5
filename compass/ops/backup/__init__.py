"""Backups: `archive` is the file, `tables` its rows' way out of and into PostgreSQL.

`pg_dump` cannot read through forced policies as the ordinary role, and that may be the only role that Compass has.
"""
