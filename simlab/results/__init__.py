"""Parquet tables, the manifest and saved work, in and out."""
