"""The swapping methods: one file for each, and one registry."""
