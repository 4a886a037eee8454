"""Results in lines of text that have no header: logs, lists and sentences."""
