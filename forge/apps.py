from django.apps import AppConfig


class ForgeConfig(AppConfig):
    name = "forge"
    verbose_name = "Forges"

    def ready(self) -> None:
        from forge import receivers  # noqa: F401
        from forge.github_app import receivers as app_receivers  # noqa: F401
        from forge.providers import registry
        from forge.sync import repositories

        for service in registry.code_hosts():
            repositories.register(service)
