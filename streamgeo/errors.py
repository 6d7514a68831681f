"""The error policy.

A mistake that a user can mend raises a `StreamgeoError`, whose message says what to change; the
command line prints it without a traceback. One bad message is not an error but a `Rejection`, so
that the rest of its batch goes on. Any other exception is a bug.
"""


class StreamgeoError(Exception):
    """The base of every error that streamgeo raises on purpose."""


class InputError(StreamgeoError):
    """A file or a post cannot be used."""


class ModelError(StreamgeoError):
    """A model is missing, incomplete, damaged or too new."""


class SettingsError(StreamgeoError):
    """A setting is invalid, or conflicts with another."""
