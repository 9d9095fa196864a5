from tests.support.clients import eventually


def forget_refusal(page, status):
    """Checks that the browser logged a response with this status, which then no longer fails the test."""

    def logged():
        page.evaluate("0")  # Lets Playwright deliver its events.
        return [error for error in page.console_errors if f"status of {status}" in error]

    eventually(logged)
    page.console_errors[:] = [error for error in page.console_errors if f" {status} " not in error]
