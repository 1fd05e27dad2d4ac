# A PostgreSQL server. docs/sources/postgres.md has the logging settings.

warehouses:
  - namespace: postgres://db.internal:5432
    # Jobs that connect through the pooler report its address.
    aliases: [postgres://pgbouncer.internal:6432]

sources:
  - name: app
    postgres:
      # The catalog: tables, views, publications and search paths.
      url: postgres://downwind@db.internal:5432/shop
      password: {env: PGPASSWORD}
      # Who ran what. Where the log is out of reach, set stat_statements: true instead.
      log_folder: /var/log/postgresql

rules:
  # A backup reads every column, and shows no use of any.
  - {client: pg_dump, upkeep: true}
