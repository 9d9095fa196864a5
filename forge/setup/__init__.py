"""What a tenant admin sets up in the browser or over REST: connections, subscriptions and grants."""
