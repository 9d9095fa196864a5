from django.apps import AppConfig


class BoardsConfig(AppConfig):
    name = "boards"

    def ready(self) -> None:
        from asks.signals import ask_changed
        from boards import receivers
        from boards.history import pull_requests, services
        from boards.overlaps import files
        from forge import signals

        signals.pull_request_observed.connect(receivers.on_pull_request)
        signals.issue_observed.connect(receivers.on_issue)
        signals.events_observed.connect(receivers.on_events)
        signals.pull_request_observed.connect(pull_requests.record)
        signals.pull_request_observed.connect(files.follow_a_merge)
        signals.repository_renamed.connect(files.follow_a_rename)
        ask_changed.connect(services.record_ask)
