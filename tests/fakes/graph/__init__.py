"""A GraphQL executor that needs no schema."""
