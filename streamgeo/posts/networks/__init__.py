"""A reader for each network. Each checks the fields that it reads, and ignores the rest."""
