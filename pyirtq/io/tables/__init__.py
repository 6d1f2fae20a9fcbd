"""Tables from delimited text, workbooks and statistical packages."""
