"""The committee report, as HTML and xlsx."""
