from typing import TYPE_CHECKING, ClassVar, Self

from django.db import models
from django_rls.policies import TenantPolicy

if TYPE_CHECKING:
    from django.db.models import Model as RLSModel
else:
    from django_rls.models import RLSModel

POLICY = TenantPolicy("tenant", tenant_field="tenant")


class CurrentTenant(models.Func):
    template = "NULLIF(current_setting('rls.tenant_id', true), '')::integer"
    output_field = models.IntegerField()


class Tenant(models.Model):
    """One organisation. This table has no row-level security, as it is read to find out which scope to enter."""

    DEFAULT = "default"

    id = models.AutoField(primary_key=True)  # The policy casts to integer.
    slug = models.SlugField(unique=True)

    def __str__(self) -> str:
        return self.slug


class TenantModel(RLSModel):
    """A row of one tenant. PostgreSQL fills in `tenant` from the scope. Its migration ends with `IsolateTenants`."""

    tenant = models.ForeignKey(
        Tenant,
        models.PROTECT,
        related_name="+",
        editable=False,
        db_index=False,
        db_default=CurrentTenant(),
    )

    objects: ClassVar[models.Manager[Self]] = models.Manager()

    class Meta:
        abstract = True
        rls_policies = [POLICY]
