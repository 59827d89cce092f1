"""The command line: each module parses, calls one job and prints."""
