"""Checks that a mirror is allowed, when it is requested and again right before each write."""

from compass.accounts import channels
from compass.accounts.models import Account
from compass.comms.blocks import AskState
from compass.core.errors import FailedPrecondition, NotFound, PermissionDenied
from compass.refs import Ref
from forge.grants import GrantScope
from forge.models import Level
from mirroring.models import Mirror, Mode
from mirroring.selectors import mode_of


def require(actor: Account, channel_id: int, service: str, ref: Ref, needs: str) -> int:
    """Raises unless the actor may mirror there. Returns the id of the subscription whose mode allows it."""
    _require_reader(actor, channel_id)
    return _require_writer(actor, service, ref, needs)


def require_still(mirror: Mirror, ref: Ref) -> int:
    """Checks an existing mirror again. `ref` is where its issue is now."""
    if mirror.subscription_id is None:  # Subscribing again must not publish old text.
        raise FailedPrecondition(f"{Ref.from_stored(mirror.ref).repo} was unsubscribed.")
    reader = writer = mirror.actor
    if mirror.actor.retired_at and mirror.actor.owner and _shows_its_ask(mirror):
        # The comment would otherwise show an open question for ever. Its successor, or else its owner, stands in.
        reader = mirror.actor.owner
        writer = mirror.agent if mirror.agent and mirror.agent.is_active else reader
    # Deactivating someone withdraws their agents' asks. Saying so publishes nothing from the channel.
    if reader.is_active or not _lacks_only_the_withdrawal(mirror):
        _require_reader(reader, mirror.channel_id)
    return _require_writer(writer, mirror.service, ref, mirror.needs)


def _shows_its_ask(mirror: Mirror) -> bool:
    """Whether what was requested has been posted, which leaves only an answer or a withdrawal to add."""
    return mirror.ask_id is not None and mirror.posted_revision >= mirror.requested_revision > 0


def _lacks_only_the_withdrawal(mirror: Mirror) -> bool:
    withdrawn = Mirror.objects.filter(pk=mirror.pk, ask__ask__state=AskState.WITHDRAWN)
    return _shows_its_ask(mirror) and withdrawn.exists()


def _require_reader(actor: Account, channel_id: int) -> None:
    if not (actor.is_active and channels.may_read(actor, channel_id)):
        raise PermissionDenied(f"@{actor} can no longer read the channel.")


def _require_writer(actor: Account, service: str, ref: Ref, needs: str) -> int:
    grants = GrantScope.of(actor)
    if not grants.allows(service, ref.repo):
        raise NotFound(f"There is no {ref} that @{actor} has a grant on.", "ref")
    if not (actor.is_admin or grants.allows(service, ref.repo, Level.WRITE)):
        raise PermissionDenied(f"@{actor} has no write grant on {ref.repo}. A tenant admin can give one.", "ref")
    subscription_id, mode = mode_of(ref.repo, service=service)
    if subscription_id is None:
        raise FailedPrecondition(f"Mirroring to {ref.repo} is off, because it is not subscribed.", "ref")
    if not mode.allows(needs):
        raise FailedPrecondition(too_low(ref.repo, mode), "ref")
    return subscription_id


def require_to_cancel(actor: Account, mirror: Mirror) -> None:
    """No mode is needed, so that turning mirroring off never strands a comment."""
    answerable_for = (each for each in (mirror.actor, mirror.agent) if each)
    if actor.pk == mirror.actor_id or actor.is_admin or any(each.owner_id == actor.pk for each in answerable_for):
        return
    if actor.is_agent:
        raise PermissionDenied(f"@{mirror.actor} requested this mirror. An agent can cancel only its own.")
    channels.require_poster(actor, mirror.channel)
    if not GrantScope.of(actor).allows(mirror.service, repo := Ref.from_stored(mirror.ref).repo, Level.WRITE):
        raise PermissionDenied(
            f"@{actor} has no write grant on {repo}. @{mirror.actor} or a tenant admin can cancel this."
        )


def too_low(repo: str, mode: Mode) -> str:
    if mode == Mode.MANUAL:
        return f"Mirroring to {repo} is manual, so only a person can start it."
    return f"Mirroring to {repo} is off. A tenant admin can turn it on under Settings > Issue mirroring."
