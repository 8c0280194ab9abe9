"""Checks that users can run: the conformance suite for a model, and the published figures."""
