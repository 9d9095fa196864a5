"""Whether text may leave. It is asked when a mirror is requested, and again right before each write."""

from compass.accounts import channels
from compass.accounts.models import Account
from compass.core.errors import FailedPrecondition, NotFound, PermissionDenied
from compass.refs import Ref
from forge import grants
from forge.models import Level
from mirroring.models import Mirror, Mode
from mirroring.selectors import mode_of


def require(actor: Account, channel_id: int, ref: Ref, needs: str) -> int:
    """Gives the id of the subscription whose mode allows it."""
    if not (actor.is_active and channels.readable(actor).filter(pk=channel_id).exists()):
        raise PermissionDenied(f"@{actor} can no longer read the channel.")
    reach = grants.reach(actor)
    if not reach.allows(ref.repo):
        raise NotFound(f"There is no {ref} that @{actor} has a grant on.", "ref")
    if not (actor.is_admin or reach.allows(ref.repo, Level.WRITE)):
        raise PermissionDenied(f"@{actor} has no write grant on {ref.repo}. A tenant admin can give one.", "ref")
    subscription_id, mode = mode_of(ref.repo)
    if subscription_id is None:
        raise FailedPrecondition(f"Mirroring to {ref.repo} is off, because it is not subscribed.", "ref")
    if not mode.allows(needs):
        raise FailedPrecondition(too_low(ref.repo, mode), "ref")
    return subscription_id


def require_still(mirror: Mirror, ref: Ref) -> int:
    """`ref` is where the target is now."""
    if mirror.subscription_id is None:  # Subscribing again must not publish old text.
        raise FailedPrecondition(f"{Ref.from_stored(mirror.ref).repo} was unsubscribed.")
    return require(mirror.actor, mirror.channel_id, ref, mirror.needs)


def too_low(repo: str, mode: Mode) -> str:
    if mode == Mode.MANUAL:
        return f"Mirroring to {repo} is manual, so only a person can start it."
    return f"Mirroring to {repo} is off. A tenant admin can turn it on."
