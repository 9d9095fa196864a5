"""Every write to this app's tables. Each function runs inside a tenant scope and calls no forge."""
