# Any warehouse whose query log you export to files, with no connection from Downwind:
#   downwind ingest --config exports.yaml --covers 2026-06-01..2026-09-01 exports/

store: /var/lib/downwind

warehouses:
  # The only warehouse is the default for --namespace.
  - namespace: trino://trino.internal:8080
    default_database: hive
    # The export's times have no zone, and its dates have the day first.
    time_zone: Europe/Berlin
    date_order: dmy
    # Only headings that are not recognised need a line.
    columns:
      time: Gestartet
      user: Benutzer
      sql: Abfrage
