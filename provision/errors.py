"""The kinds of trouble that a user can act on, with the exit status that tells auxrig which."""


class ProvisionError(Exception):
    status: int


class BadInput(ProvisionError):
    status = 2


class CannotRun(ProvisionError):
    status = 3


class BuildFailed(CannotRun):
    """The code under test does not compile or link."""

    status = 5
