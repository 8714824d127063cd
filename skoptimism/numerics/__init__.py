"""Weighted fits and smoothers on plain arrays, shared by metrics and shortcuts."""
