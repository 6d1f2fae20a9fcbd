"""The Bookmark method: cuts from pages of an ordered item booklet."""
