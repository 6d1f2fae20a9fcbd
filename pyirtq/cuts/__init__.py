"""Cut scores from the judgments of a standard-setting panel."""
