"""The three ways in which a call to an outside service fails. A message never holds a secret."""

from datetime import datetime

from compass.refs import Ref


class ForgeError(Exception):
    pass


class PermanentError(ForgeError):
    """The service refused the request, and will refuse it again until someone changes something."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class RetryableError(ForgeError):
    """Nothing happened, and the same call may work later."""


class UncertainError(ForgeError):
    """A write may have happened. Look for its effect before sending it again."""


class NotFoundError(PermanentError):
    """It does not exist, or these credentials may not see it. The services do not say which."""


class CommentGoneError(PermanentError):
    def __init__(self, ref: Ref) -> None:
        super().__init__(f"The comment on {ref} was deleted.")


class PendingReviewError(PermanentError):
    """The token's owner has begun a review on the forge, which would swallow this write or be published by it."""

    def __init__(self, ref: Ref) -> None:
        super().__init__(
            f"The owner of Compass's token has a pending review on {ref}, which would hide a "
            "reply and allows no second review. Ask them to submit or discard it, or use forge_comment."
        )


class LogForbiddenError(PermanentError):
    """These credentials may not find a job's log, though those of the repository's owner would."""


class TimedOutError(RetryableError):
    """The service gave up on a read, and may manage a smaller one."""


class RateLimitedError(RetryableError):
    def __init__(self, service: str, retry_at: datetime) -> None:
        super().__init__(f"{service}'s rate limit is used up until {retry_at:%H:%M:%S} UTC.")
        self.retry_at = retry_at
