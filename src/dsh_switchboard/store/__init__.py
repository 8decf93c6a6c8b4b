"""The database. Each module holds the queries of one table, as functions of a connection."""
