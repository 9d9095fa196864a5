from django.apps import AppConfig


class BoardsConfig(AppConfig):
    name = "boards"

    def ready(self) -> None:
        from boards import news
        from forge import signals

        signals.pull_request_observed.connect(news.on_pull_request)
        signals.issue_observed.connect(news.on_issue)
