"""The command line, its terminal views and its plots."""
