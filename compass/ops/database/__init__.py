"""Django's database engine, made to fail fast while PostgreSQL is down and to recover as soon as it is back."""
