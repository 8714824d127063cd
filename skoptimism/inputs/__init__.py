"""What users hand over, checked once: rows, outcomes and estimators."""
