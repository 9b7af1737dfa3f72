"""The one exception that the command line shows without a traceback."""


class IrdnetError(Exception):
    """A fault that the user can mend. The message says what is wrong and what to do."""
