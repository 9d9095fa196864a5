"""What has happened to agents' work: the entries, who may read them, and what a person missed."""
