"""The errors that are about the user's input. Any other exception is a fault in the library."""


class InputError(ValueError):
    """An argument or a file is not what it needs to be.

    The message names the argument, what it needs and what arrived.

    Examples
    --------
    >>> try:
    ...     fe.Outcome([1, 2], [1, 2])
    ... except fe.InputError as error:
    ...     print(str(error).partition(".")[0])
    censored is needed, because event has no code 0
    """


class NotEstimableError(InputError):
    """The input is valid, but these data cannot determine the statistic.

    A report gives the message in place of the figure, and carries on.

    Examples
    --------
    >>> try:
    ...     fe.auc(fe.Outcome([2, 3], [1, 0]), [0.2, 0.1], cause=1, horizon=1)
    ... except fe.NotEstimableError:
    ...     print("nobody is a case yet")
    nobody is a case yet
    """
