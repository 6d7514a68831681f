"""What comes in: posts and deletions, and a reader for each wire and file format."""
