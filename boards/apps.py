from django.apps import AppConfig


class BoardsConfig(AppConfig):
    name = "boards"

    def ready(self) -> None:
        from boards import receivers
        from forge import signals

        signals.pull_request_observed.connect(receivers.on_pull_request)
        signals.issue_observed.connect(receivers.on_issue)
        signals.events_observed.connect(receivers.on_events)
