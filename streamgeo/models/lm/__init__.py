"""The default language model at run time."""
