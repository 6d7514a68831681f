"""The ways that posts are laid out in a file, and a streaming reader for each."""
