"""The report as terminal tables, as CSV and as a web page."""
