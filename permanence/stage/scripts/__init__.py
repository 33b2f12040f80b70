"""Suites that follow a script: containers in a row, which hide objects, trade places and show them again."""
