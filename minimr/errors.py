"""The errors that users see."""


class JobError(Exception):
    """A job could not finish. The message has the cause, the place and the user's traceback."""


class UsageError(JobError, ValueError):
    """A job was refused before any work began: wrong settings, inputs or output."""


class Terminated(SystemExit):
    """SIGTERM came. Unlike a `sys.exit` in the user's function, this is never taken for a bad record."""
