"""Turns the files that `load` is given into one stream of rows.

CSV and JSON are read twice. A survey of every value chooses the types, and then the values are
converted. Until then each stays the text that the file has, so that no parser can round it.
"""
