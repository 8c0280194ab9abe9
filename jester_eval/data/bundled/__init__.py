"""The sample that ships with the package, and the script that builds it."""
