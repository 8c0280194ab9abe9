"""What every layer shares: errors, typed settings, the shipped configs, files and progress."""
