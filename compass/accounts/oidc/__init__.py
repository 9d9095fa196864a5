"""Single sign-on through OpenID Connect: `provider` asks who someone is, and `identities` decides what follows."""
