"""The two kinds of trouble that a caller can act on."""


class Error(Exception):
    """The base of both."""


class BadInput(Error, ValueError):
    """Bad usage or unreadable input. The message names the file, the place and the cause."""


class CannotRun(Error, RuntimeError):
    """The input is fine, but the work cannot be done: no boot, a lost board, a missing tool."""
