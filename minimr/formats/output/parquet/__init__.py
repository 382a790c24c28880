"""Parquet output.

Workers encode and compress row groups, each as a small Parquet file of its own (`groups`). The master
agrees on one schema (`shapes`), copies the groups' pages end to end and writes one footer (`splice`).
Only a group whose schema turned out too narrow is encoded a second time.
"""
