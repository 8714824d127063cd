"""Faster routes to the same numbers; everything works with them off."""
