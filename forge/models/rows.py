"""The stored repositories, pull requests and issues. Only `forge.services` writes these tables."""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from pydantic import TypeAdapter

from compass.accounts.models import Account
from compass.core.models import TenantModel
from forge.checks import ChecksState
from forge.gates import Gate
from forge.models.access import Service, ServiceField
from forge.observations import Check, ForgeState, IssueState, MergeRules, QueueEntry, QueueState, Review, Thread
from forge.reviews import Coverage

CHECKS = TypeAdapter(tuple[Check, ...])
REVIEWS = TypeAdapter(tuple[Review, ...])
THREADS = TypeAdapter(tuple[Thread, ...])
QUEUE_ENTRY: TypeAdapter[QueueEntry | None] = TypeAdapter(QueueEntry | None)
MERGE_RULES = TypeAdapter(MergeRules)

OPEN = Q(forge_state=ForgeState.OPEN.value)


class Repository(TenantModel):
    """A repository or team, with every name that it has had."""

    service = models.TextField(choices=Service.choices())
    forge_id = models.TextField()
    name = models.TextField()
    former_names = ArrayField(models.TextField(), default=list)
    named_at = models.DateTimeField()
    """When the forge was first seen to use this name."""
    default_branch = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "service", "forge_id"], name="repository_forge_id")]

    def __str__(self) -> str:
        return self.name


class Row(TenantModel):
    """What a stored pull request and a stored issue have in common."""

    service = ServiceField()
    repository = models.ForeignKey(Repository, models.CASCADE, related_name="+")
    forge_id = models.TextField()
    node_id = models.TextField()
    ref = models.TextField(db_collation="C")
    """Its present ref. To look a row up by any ref that it has had, go through `RefName`."""
    repo = models.TextField(db_collation="C")
    number = models.BigIntegerField()
    url = models.TextField()
    title = models.TextField()
    author = models.TextField(blank=True)
    forge_state = models.TextField(choices=ForgeState.choices())
    owner = models.ForeignKey(Account, models.PROTECT, null=True, related_name="+", db_index=False)
    """The agent that created it through Compass, or was handed it since."""
    created_at = models.DateTimeField()
    updated_at = models.DateTimeField()
    """By the forge's clock, like `created_at` and `closed_at`."""
    closed_at = models.DateTimeField(null=True)
    observed_at = models.DateTimeField()
    """When Compass last confirmed the row."""
    changing_by = models.TextField(blank=True, db_default="", default="")
    """The handle of an agent while it closes or reopens this through Compass, so that it is not told of its own act."""

    class Meta(TenantModel.Meta):
        abstract = True

    def __str__(self) -> str:
        return self.ref

    @property
    def is_open(self) -> bool:
        return self.forge_state == ForgeState.OPEN


class PullRequest(Row):
    draft = models.BooleanField()
    head_sha = models.TextField()
    head_branch = models.TextField()
    head_repo = models.TextField(blank=True, db_collation="C")
    base_branch = models.TextField()
    mergeable_state = models.TextField()
    checks = models.JSONField(default=list)
    requirements_known = models.BooleanField(default=True)
    rules = models.JSONField(default=dict)
    """The `MergeRules` that applied when it was read."""
    base_protected = models.BooleanField(default=False)
    reviews = models.JSONField(default=list)
    reviews_satisfied = models.BooleanField(null=True)
    obstacle = models.TextField(default="")
    threads = models.JSONField(default=list)
    unreadable = models.JSONField(default=dict)
    """Why each `Part` that the forge last failed to give is missing or out of date."""
    force_pushed_at = models.DateTimeField(null=True)
    unmatched_dismissal_at = models.DateTimeField(null=True)
    closes = ArrayField(models.TextField(), default=list)
    fingerprint = models.TextField()
    queue_entry = models.JSONField(null=True)
    queue_observed_at = models.DateTimeField(null=True)

    # What `forge.events` needs to find each event once.
    followed_since = models.DateTimeField(null=True)
    heard = ArrayField(models.TextField(), null=True)
    """The ids of the reviews and comments seen so far. Null until they have once been listed in full."""
    failed_head = models.TextField(blank=True, db_default="", default="")
    """The last head on which a check failed."""

    # `forge.assessment` derives the rest from the above. It is stored so that SQL can filter and count by it.
    gate = models.TextField(choices=Gate.choices())
    gate_reason = models.TextField()
    gate_since = models.DateTimeField()
    checks_state = models.TextField(choices=ChecksState.choices())
    approval_coverage = models.TextField(choices=Coverage.choices())
    stale_approval = models.BooleanField()
    in_review = models.BooleanField()
    """It has a review or an unresolved thread."""
    pushed_since_changes_requested = models.BooleanField()
    merge_queue_state = models.TextField(choices=QueueState.choices(), null=True)  # noqa: DJ001
    """Null as well when the entry no longer applies: it was about an earlier head, or the pull request closed."""

    # Its `Place`, which `forge.services.stacks` derives from all of the repository's open pull requests.
    stack_position = models.IntegerField(null=True)
    stack_size = models.IntegerField(null=True)
    stack_tip_ref = models.TextField(null=True)  # noqa: DJ001

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "forge_id", "service"], name="pull_request_forge_id")]
        indexes = [
            models.Index(fields=["owner"], condition=OPEN, name="pull_request_open_by_owner"),
            models.Index(fields=["tenant", "repo"], condition=OPEN, name="pull_request_open_by_repo"),
            models.Index(fields=["tenant", "gate", "gate_since"], condition=OPEN, name="pull_request_open_by_gate"),
            models.Index(
                fields=["tenant", "head_repo", "head_branch"], condition=OPEN, name="pull_request_open_by_branch"
            ),
            models.Index(fields=["tenant", "-updated_at", "-id"], name="pull_request_by_update"),
            models.Index(fields=["tenant", "closed_at"], name="pull_request_by_closing"),
        ]

    @property
    def entry(self) -> QueueEntry | None:
        return QUEUE_ENTRY.validate_python(self.queue_entry)


class Issue(Row):
    labels = ArrayField(models.TextField(), default=list)
    workflow_state_id = models.TextField(blank=True)
    workflow_state_type = models.TextField(blank=True)
    tracker_status = models.TextField(blank=True)
    """The name of Linear's workflow state."""
    issue_state = models.TextField(choices=IssueState.choices(), default=IssueState.BACKLOG.value)
    done_at = models.DateTimeField(null=True)
    cancelled = models.BooleanField(db_default=False, default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "forge_id", "service"], name="issue_forge_id")]
        indexes = [
            models.Index(fields=["owner"], condition=OPEN, name="issue_open_by_owner"),
            models.Index(fields=["tenant", "-updated_at", "-id"], name="issue_by_update"),
            models.Index(fields=["tenant", "repo"], condition=OPEN, name="issue_open_by_repo"),
            models.Index(fields=["tenant", "closed_at"], name="issue_by_closing"),
        ]


class RefName(TenantModel):
    """Every ref that leads to a row: its present one, and those from before a rename or a move.

    A ref does not name its forge. If two forges have the same one, it leads to the row where the name is subscribed.
    """

    ref = models.TextField(db_collation="C")
    pull_request = models.ForeignKey(PullRequest, models.CASCADE, null=True, related_name="names")
    issue = models.ForeignKey(Issue, models.CASCADE, null=True, related_name="names")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["tenant", "ref"], name="ref_name_once"),
            models.CheckConstraint(condition=Q(pull_request=None) ^ Q(issue=None), name="ref_name_has_one_row"),
        ]

    def __str__(self) -> str:
        return self.ref


class BranchRules(TenantModel):
    """A branch's `MergeRules`, remembered because they cost several requests and seldom change."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="+", db_index=False)
    branch = models.TextField()
    required = models.JSONField()
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["repository", "branch"], name="branch_rules_once")]

    def __str__(self) -> str:
        return self.branch
