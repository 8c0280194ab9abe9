"""Running the jobs of a command under any Hydra launcher and sweeper."""
