"""Lets `python -m jester_eval` run the command line."""

from jester_eval.cli.main import main

main()
