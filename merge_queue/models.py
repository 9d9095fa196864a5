from django.db import models

from compass.core.schemas import Choice
from forge.models import HealthTracked, PullRequest, Subscription


class ProviderName(Choice):
    TRUNK = "trunk"
    GITHUB = "github"


class MergeQueue(HealthTracked):
    """Which queue merges into which branch of a repository. The entries themselves are on the pull requests' rows."""

    subscription = models.OneToOneField(Subscription, models.CASCADE, verbose_name="repository", related_name="+")
    provider = models.TextField(choices=ProviderName.choices())
    branch = models.CharField(max_length=255, default="main")

    def __str__(self) -> str:
        return f"{self.subscription}={self.provider}:{self.branch}"

    def pull_requests(self) -> models.QuerySet[PullRequest]:
        """Returns all of its repository's stored pull requests."""
        return PullRequest.objects.filter(service=self.subscription.service, repo=self.subscription.repo)
