"""The websocket, at /ws/events."""
