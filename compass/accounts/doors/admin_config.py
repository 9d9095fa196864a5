from django.contrib.admin.apps import AdminConfig


class TenantAdminConfig(AdminConfig):
    default_site = "compass.accounts.doors.admin_site.TenantAdminSite"
