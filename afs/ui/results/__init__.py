"""The Results page, for the owner of a rating study."""
