"""The inbox, which lists what waits on a person, and the notifications of its new items."""
