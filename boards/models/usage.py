"""The tokens that agents have used, what they cost, and what their owners mean to spend."""

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from compass.accounts.models import Account
from compass.core.models import TenantModel


class Usage(TenantModel):
    """What one agent used of one model for one task, within one quarter of an hour."""

    agent = models.ForeignKey(Account, models.CASCADE, related_name="+", db_index=False)
    at = models.DateTimeField()
    """The time of its last request."""
    task_id = models.UUIDField(null=True)
    """An `IndexedTask.uid`. Its refs are looked up at each read, so a pull request gets what came before it too."""
    task_key = models.TextField(blank=True, db_collation="C")
    model = models.TextField(db_collation="C")
    input = models.BigIntegerField(default=0)
    output = models.BigIntegerField(default=0)
    cache_read = models.BigIntegerField(default=0)
    cache_write = models.BigIntegerField(default=0)
    cache_write_1h = models.BigIntegerField(default=0)
    web_searches = models.BigIntegerField(default=0)
    list_usd = models.FloatField(null=True)
    """At the list price of that time, if there was one. A `ModelPrice` takes its place at each read."""
    price = models.ForeignObject(
        "ModelPrice", models.DO_NOTHING, ["tenant", "model"], ["tenant", "model"], related_name="+", null=True
    )
    """No column of its own: it joins the `ModelPrice` of its model, if there is one."""

    class Meta:
        indexes = [
            models.Index(fields=["tenant", "at"], name="usage_by_time"),
            models.Index(fields=["agent", "at"], name="usage_by_agent"),
            models.Index(fields=["task_id"], name="usage_by_task"),
        ]

    def __str__(self) -> str:
        return f"{self.model} at {self.at}"


class ReportedTotals(TenantModel):
    """A conversation's highest running totals for a quarter of an hour. Only what passes them becomes `Usage`."""

    owner = models.ForeignKey(Account, models.CASCADE, related_name="+", db_index=False)
    """Not the agent, since a conversation may move to another worktree."""
    conversation = models.TextField(db_collation="C")
    quarter = models.DateTimeField()
    totals = models.JSONField(default=dict)

    class Meta:
        verbose_name_plural = "reported totals"
        constraints = [models.UniqueConstraint(fields=["owner", "conversation", "quarter"], name="totals_once")]
        indexes = [models.Index(fields=["tenant", "quarter"], name="totals_by_time")]

    def __str__(self) -> str:
        return f"{self.conversation} at {self.quarter}"


def _rate(label: str, otherwise: str = "") -> "models.FloatField[float | None, float | None]":
    return models.FloatField(
        label,
        null=bool(otherwise),
        blank=bool(otherwise),
        validators=[MinValueValidator(0), MaxValueValidator(1_000_000)],
        help_text=otherwise and f"If empty, {otherwise}.",
    )


class ModelPrice(TenantModel):
    """A tenant admin's price for a model. It replaces the list price for all usage of that model, past usage too."""

    model = models.CharField(max_length=100, help_text="As Settings > Cost shows it. It applies to past usage too.")
    input = _rate("input, $ per million tokens")
    output = _rate("output, $ per million tokens")
    cache_read = _rate("cache read, $ per million tokens", "the price of input")
    cache_write = _rate("cache write, $ per million tokens", "the price of input")
    cache_write_1h = _rate("cache write for an hour, $ per million tokens", "the price of a cache write")
    web_searches = _rate("web search, $ per thousand", "nothing")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "model"], name="model_price_once")]

    def __str__(self) -> str:
        return self.model


class Budget(TenantModel):
    owner = models.OneToOneField(Account, models.CASCADE, primary_key=True, related_name="+")
    agent_daily_usd = models.FloatField(null=True)
    fleet_daily_usd = models.FloatField(null=True)
    tz = models.TextField(default="UTC")

    def __str__(self) -> str:
        return f"The budget of {self.owner}"


class Overrun(TenantModel):
    """A day on which an agent, or with no agent the whole fleet, passed its budget."""

    owner = models.ForeignKey(Account, models.CASCADE, related_name="+", db_index=False)
    agent = models.ForeignKey(Account, models.CASCADE, null=True, related_name="+", db_index=False)
    day = models.DateField()
    limit_usd = models.FloatField()
    passed_at = models.DateTimeField()

    class Meta:
        indexes = [
            models.Index(fields=["owner", "passed_at"], name="overrun_by_owner"),
            models.Index(fields=["tenant", "passed_at"], name="overrun_by_time"),
        ]

    def __str__(self) -> str:
        return f"{self.agent or self.owner} on {self.day}"
