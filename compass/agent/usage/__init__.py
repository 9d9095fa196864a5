"""`--share usage`: reads a harness's own record of tokens, and sends running totals. Each harness has a module here."""
