"""The views of the pages. Those that take a POST are actions: htmx posts a form to them, and stays on the page."""
