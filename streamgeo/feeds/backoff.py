"""How long to wait before connecting again. The schedule is X's, which suits the others too."""

from collections import Counter
from enum import StrEnum

LONGEST_WAIT_SECONDS = 3600


class Trouble(StrEnum):
    NETWORK = "network"
    STALL = "stall"
    SERVER = "server"
    RATE_LIMIT = "rate_limit"


class InterruptionError(Exception):
    """A failure that waiting may mend. Its message is ours, so it holds no token and no post."""

    def __init__(self, trouble: Trouble, message: str, *, at_least: float = 0) -> None:
        super().__init__(message)
        self.trouble = trouble
        self.at_least = at_least  # the seconds that the service asked for


class Backoff:
    def __init__(self) -> None:
        self._failures: Counter[Trouble] = Counter()

    def reset(self) -> None:
        self._failures.clear()

    def seconds_after(self, interruption: InterruptionError) -> float:
        earlier = self._failures[interruption.trouble]
        self._failures[interruption.trouble] += 1
        match interruption.trouble:
            case Trouble.SERVER:
                seconds = 5.0 * 2.0 ** min(earlier, 6)
            case Trouble.RATE_LIMIT:
                seconds = 60.0 * 2.0 ** min(earlier, 4)
            case _:
                seconds = min(0.25 * earlier, 16.0)
        return min(max(seconds, interruption.at_least), LONGEST_WAIT_SECONDS)
