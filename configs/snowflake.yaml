# A Snowflake account, read through its usage views. docs/sources/snowflake.md has the grants.
# Airflow, dbt or Spark can send OpenLineage events to the server as well.

warehouses:
  - namespace: snowflake://acme-prod   # ORGANIZATION-ACCOUNT
    # Older OpenLineage producers name the account by its locator.
    aliases: [snowflake://xy12345.us-east-1.aws]

sources:
  - name: snowflake
    interval: 1h                       # each pull wakes the virtual warehouse
    snowflake:
      account: acme-prod
      user: DOWNWIND
      role: DOWNWIND
      warehouse: SMALL
      private_key: {file: rsa_key.p8}  # beside this file
      private_key_passphrase: {env: SNOWFLAKE_PASSPHRASE}
      backfill_days: 120               # enough to see a quarterly reader

# These reads are listed as upkeep, and keep no column in use.
non_production:
  roles: [developer]
  schemas: [dbt_*, "*_dev"]
