# Declare what no integration reports, and send the report of unobserved consumers each Monday.
warehouses:
  - namespace: snowflake://acme-prod

consumers:
  - name: Month-end close workbook
    owner: Finance
    contact: finance@example.com
    tier: 1
    exports: true
    match:
      - {principal: FINANCE_WORKBOOK, client: excel}
    reads:
      - dataset: shop.finance.monthly_revenue
        columns: [period, revenue, vat]

rules:
  - {role: CATALOG_SCANNER, upkeep: true}

teams:
  - {name: Growth, roles: [GROWTH_*]}

report:
  schedule: 0 8 * * MON
  time_zone: Europe/Berlin
  destinations:
    - name: archive
      folder: {path: reports}
    - name: chat
      webhook: {url: {env: SLACK_WEBHOOK_URL}}
    - name: finance-mail
      owner: Finance
      smtp:
        host: smtp.example.com
        username: downwind
        password: {env: SMTP_PASSWORD}
        from: Downwind <downwind@example.com>
        to: [finance@example.com]
