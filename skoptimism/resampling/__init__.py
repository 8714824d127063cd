"""Units and draws, patient records, and keeping the copies of a row together."""
