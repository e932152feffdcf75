"""The content of reports: sections of text, tables and figures, in no particular file format."""
