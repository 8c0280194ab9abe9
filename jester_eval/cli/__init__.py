"""The command line, and the only code that imports Hydra. Each file in commands/ is one command."""
