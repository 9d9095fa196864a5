from django.apps import AppConfig


class AsksConfig(AppConfig):
    name = "asks"

    def ready(self) -> None:
        from asks import succession
        from compass.accounts.services import agent_retired

        agent_retired.connect(succession.withdraw_open_asks)
