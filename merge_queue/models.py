from django.db import models

from compass.core.schemas import Choice
from forge.models import Subscription, Watched


class ProviderName(Choice):
    TRUNK = "trunk"
    GITHUB = "github"


class MergeQueue(Watched):
    """Which queue merges into which branch of a repository. The entries themselves are on the pull requests' rows."""

    subscription = models.OneToOneField(Subscription, models.CASCADE, verbose_name="repository", related_name="+")
    provider = models.TextField(choices=ProviderName.choices())
    branch = models.CharField(max_length=255, default="main")

    def __str__(self) -> str:
        return f"{self.subscription}={self.provider}:{self.branch}"
