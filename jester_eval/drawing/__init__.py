"""Drawing with Matplotlib: the look that all plots share, and the pictures that a run stores."""
