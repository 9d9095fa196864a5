"""A tenant's GitHub App: making it from a manifest, and letting people sign in through it."""
