# An application's database, copied into a warehouse by Fivetran, Debezium or DMS.
# The consumers of shop.public.orders.status then include the dashboards on its copy.

warehouses:
  - namespace: postgres://db.internal:5432
  - namespace: snowflake://acme-prod

sources:
  - name: app
    warehouse: postgres://db.internal:5432   # with several warehouses, each source names its own
    postgres:
      url: {env: APP_DATABASE_URL}
      stat_statements: true
  - name: warehouse
    warehouse: snowflake://acme-prod
    snowflake:
      account: acme-prod
      user: DOWNWIND
      access_token: {file: /run/secrets/snowflake_token}

replication:
  - name: fivetran
    from: {namespace: postgres://db.internal:5432, tables: shop.public.*}
    to: {namespace: snowflake://acme-prod, tables: raw.shop.*}
    except_columns: [users.password_hash]
    publication: fivetran_pub
