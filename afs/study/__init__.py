"""Rating studies: design, store and statistics."""
