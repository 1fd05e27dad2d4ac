# A shop that sells online and in stores, on Snowflake. company.go describes the fields.
#
# The SQL keeps to a plain subset, from which statement.go works out what Snowflake would record: one
# SELECT, tables as shop.schema.table, and a table's alias before each column when there are several.

namespace: snowflake://acme-prod
column: shop.marts.fct_orders.channel

sources:
  customers: id number, email text, country_code text, marketing_opt_in boolean, created_at timestamp, deleted_at timestamp
  addresses: id number, customer_id number, city text, postcode text, is_default boolean
  orders: id number, customer_id number, store_id number, status text, source text, coupon_id number, gift_note text, placed_at timestamp
  order_lines: id number, order_id number, product_id number, quantity number, unit_pence number, tax_pence number
  payments: id number, order_id number, method text, pence number, state text, captured_at timestamp
  refunds: id number, payment_id number, pence number, reason text, refunded_at timestamp
  products: id number, sku text, title text, category_id number, supplier_id number, cost_pence number, legacy_code text
  categories: id number, title text, department text
  suppliers: id number, title text, country_code text, lead_days number
  stores: id number, title text, region text, opened_on date
  stock_levels: product_id number, store_id number, units number, counted_on date
  shipments: id number, order_id number, carrier text, shipped_at timestamp, delivered_at timestamp
  coupons: id number, code text, percent_off number, campaign_id number
  campaigns: id number, title text, medium text, started_on date
  ad_spend: campaign_id number, spent_on date, pence number, clicks number
  web_sessions: id number, customer_id number, campaign_id number, device text, started_at timestamp, pages number
  tickets: id number, customer_id number, order_id number, topic text, rating number, opened_at timestamp, closed_at timestamp
  subscriptions: id number, customer_id number, plan text, monthly_pence number, started_on date, ended_on date
  fx_rates: currency text, quoted_on date, rate number

groups:
  platform: data-platform@example.com
  finance: finance-data@example.com
  growth: growth-data@example.com
  operations: ops-data@example.com

# dbt builds these each night, in this order. Those in staging are views.
models:
  - {name: staging.stg_customers, key: customer_id, sql: "select id as customer_id, email, country_code, marketing_opt_in, created_at from shop.raw.customers where deleted_at is null"}
  - {name: staging.stg_addresses, key: address_id, sql: "select id as address_id, customer_id, city, postcode from shop.raw.addresses where is_default"}
  - name: staging.stg_orders
    key: order_id
    sql: select id as order_id, customer_id, store_id, status, lower(source) as channel, coupon_id, placed_at from shop.raw.orders where status <> 'canceled'
    earlier:
      - {until: 22, sql: "select id as order_id, customer_id, store_id, status, lower(source) as channel, coupon_id, placed_at from shop.raw.orders"}
  - {name: staging.stg_order_lines, key: line_id, sql: "select id as line_id, order_id, product_id, quantity, quantity * unit_pence / 100 as net, tax_pence / 100 as tax from shop.raw.order_lines"}
  - {name: staging.stg_payments, key: payment_id, sql: "select id as payment_id, order_id, method, pence / 100 as amount, captured_at from shop.raw.payments where state = 'captured'"}
  - {name: staging.stg_refunds, sql: "select id as refund_id, payment_id, pence / 100 as amount, reason, refunded_at from shop.raw.refunds"}
  - {name: staging.stg_products, key: product_id, sql: "select id as product_id, sku, title, category_id, supplier_id, cost_pence / 100 as unit_cost from shop.raw.products"}
  - {name: staging.stg_categories, sql: "select id as category_id, title, department from shop.raw.categories"}
  - {name: staging.stg_suppliers, sql: "select id as supplier_id, title, country_code, lead_days from shop.raw.suppliers"}
  - {name: staging.stg_stores, sql: "select id as store_id, title, region, opened_on from shop.raw.stores"}
  - {name: staging.stg_stock, sql: "select product_id, store_id, units, counted_on from shop.raw.stock_levels"}
  - {name: staging.stg_shipments, sql: "select id as shipment_id, order_id, carrier, shipped_at, delivered_at from shop.raw.shipments"}
  - {name: staging.stg_coupons, sql: "select id as coupon_id, code, percent_off, campaign_id from shop.raw.coupons"}
  - {name: staging.stg_campaigns, sql: "select id as campaign_id, title, medium, started_on from shop.raw.campaigns"}
  - {name: staging.stg_ad_spend, sql: "select campaign_id, spent_on, pence / 100 as spend, clicks from shop.raw.ad_spend"}
  - {name: staging.stg_web_sessions, sql: "select id as session_id, customer_id, campaign_id, device, started_at, pages from shop.raw.web_sessions"}
  - {name: staging.stg_tickets, sql: "select id as ticket_id, customer_id, order_id, topic, rating, opened_at, closed_at from shop.raw.tickets"}
  - {name: staging.stg_subscriptions, sql: "select id as subscription_id, customer_id, plan, monthly_pence / 100 as monthly_fee, started_on, ended_on from shop.raw.subscriptions"}

  - name: marts.dim_customers
    key: customer_id
    group: growth
    sql: |
      select c.customer_id, c.email, c.country_code, c.marketing_opt_in, a.city, c.created_at
      from shop.staging.stg_customers c
      left join shop.staging.stg_addresses a on a.customer_id = c.customer_id
  - name: marts.dim_products
    key: product_id
    group: operations
    sql: |
      select p.product_id, p.sku, p.title, c.title as category, c.department, p.supplier_id, p.unit_cost
      from shop.staging.stg_products p
      join shop.staging.stg_categories c on c.category_id = p.category_id
  - {name: marts.dim_stores, key: store_id, group: operations, sql: "select store_id, title, region, opened_on from shop.staging.stg_stores"}
  - {name: marts.dim_campaigns, key: campaign_id, group: growth, sql: "select campaign_id, title, medium, started_on from shop.staging.stg_campaigns"}
  - name: marts.fct_orders
    key: order_id
    group: finance
    tier: 1
    sql: |
      select o.order_id, o.customer_id, o.store_id, o.status, o.channel, o.coupon_id,
        cast(o.placed_at as date) as ordered_on, sum(l.net) as net, sum(l.tax) as tax, sum(l.quantity) as units
      from shop.staging.stg_orders o
      join shop.staging.stg_order_lines l on l.order_id = o.order_id
      group by 1, 2, 3, 4, 5, 6, 7
  # It replaces fct_orders. stories.go has the deprecation.
  - name: marts.fct_orders_v2
    key: order_id
    group: finance
    sql: |
      select o.order_id, o.customer_id, o.store_id, o.status, o.channel, o.coupon_id,
        cast(o.placed_at as date) as ordered_on, sum(l.net) as revenue, sum(l.tax) as vat, sum(l.net + l.tax) as gross
      from shop.staging.stg_orders o
      join shop.staging.stg_order_lines l on l.order_id = o.order_id
      group by 1, 2, 3, 4, 5, 6, 7
  - name: marts.fct_order_lines
    key: line_id
    group: finance
    sql: |
      select l.line_id, l.order_id, l.product_id, l.quantity, l.net, l.net - l.quantity * p.unit_cost as margin
      from shop.staging.stg_order_lines l
      join shop.marts.dim_products p on p.product_id = l.product_id
  - name: marts.fct_payments
    key: payment_id
    group: finance
    tier: 1
    sql: |
      select p.payment_id, p.order_id, p.method, p.amount, coalesce(sum(r.amount), 0) as refunded, p.captured_at
      from shop.staging.stg_payments p
      left join shop.staging.stg_refunds r on r.payment_id = p.payment_id
      group by p.payment_id, p.order_id, p.method, p.amount, p.captured_at
  - name: marts.fct_shipments
    group: operations
    sql: select shipment_id, order_id, carrier, shipped_at, datediff('hour', shipped_at, delivered_at) as transit_hours from shop.staging.stg_shipments
  - name: marts.fct_tickets
    group: operations
    sql: select ticket_id, customer_id, topic, rating, opened_at, datediff('hour', opened_at, closed_at) as open_hours from shop.staging.stg_tickets
  - name: marts.revenue_by_channel
    group: finance
    tier: 1
    sql: |
      select ordered_on, channel, sum(net) as revenue, count(order_id) as order_count
      from shop.marts.fct_orders
      where status <> 'canceled'
      group by ordered_on, channel
  - name: marts.store_sales
    group: operations
    sql: |
      select s.store_id, s.region, o.ordered_on, sum(o.revenue) as revenue
      from shop.marts.fct_orders_v2 o
      join shop.marts.dim_stores s on s.store_id = o.store_id
      group by 1, 2, 3
    earlier:
      - until: 47
        sql: |
          select s.store_id, s.region, o.ordered_on, sum(o.net) as revenue
          from shop.marts.fct_orders o
          join shop.marts.dim_stores s on s.store_id = o.store_id
          group by 1, 2, 3
  - {name: marts.revenue_by_region, group: operations, sql: "select region, ordered_on, sum(revenue) as revenue from shop.marts.store_sales group by 1, 2"}
  - name: marts.customer_value
    key: customer_id
    group: growth
    sql: &value_from_v2 |
      select customer_id, min(ordered_on) as first_order_on, max(ordered_on) as last_order_on, sum(revenue) as lifetime_value
      from shop.marts.fct_orders_v2
      where status = 'delivered'
      group by customer_id
    # It moved, was rolled back, and moved again.
    earlier:
      - until: 40
        sql: &value_from_v1 |
          select customer_id, min(ordered_on) as first_order_on, max(ordered_on) as last_order_on, sum(net) as lifetime_value
          from shop.marts.fct_orders
          where status = 'delivered'
          group by customer_id
      - {until: 31, sql: *value_from_v2}
      - {until: 19, sql: *value_from_v1}
  - name: marts.product_margin
    group: finance
    sql: |
      select p.department, p.category, sum(l.net) as revenue, sum(l.margin) as margin
      from shop.marts.fct_order_lines l
      join shop.marts.dim_products p on p.product_id = l.product_id
      group by 1, 2
  - name: marts.campaign_spend
    group: growth
    sql: |
      select c.campaign_id, c.medium, s.spent_on, sum(s.spend) as spend, sum(s.clicks) as clicks
      from shop.staging.stg_ad_spend s
      join shop.marts.dim_campaigns c on c.campaign_id = s.campaign_id
      group by 1, 2, 3
  - name: marts.coupon_use
    group: growth
    sql: |
      select c.code, c.campaign_id, count(o.order_id) as order_count, sum(o.net * c.percent_off / 100) as discount
      from shop.marts.fct_orders o
      join shop.staging.stg_coupons c on c.coupon_id = o.coupon_id
      group by 1, 2
  - name: marts.web_traffic
    group: growth
    sql: select cast(started_at as date) as visited_on, device, count(session_id) as visits, avg(pages) as depth from shop.staging.stg_web_sessions group by 1, 2
  - name: marts.stock_cover
    group: operations
    sql: |
      select p.sku, k.store_id, k.units, s.title as supplier, s.lead_days, k.counted_on
      from shop.staging.stg_stock k
      join shop.marts.dim_products p on p.product_id = k.product_id
      join shop.staging.stg_suppliers s on s.supplier_id = p.supplier_id
  - name: marts.recurring_revenue
    group: finance
    sql: select plan, sum(monthly_fee) as mrr, count(subscription_id) as subscribers from shop.staging.stg_subscriptions where ended_on is null group by plan

# Airflow runs these, and reports them through OpenLineage.
jobs:
  - name: finance_close.monthly_revenue
    group: finance
    table: finance.monthly_revenue
    sql: |
      select date_trunc('month', ordered_on) as period, sum(net) as revenue, sum(tax) as vat
      from shop.marts.fct_orders
      where channel <> 'staff' and status <> 'canceled'
      group by 1
  - name: finance_close.cash_received
    group: finance
    table: finance.cash_received
    sql: select cast(captured_at as date) as banked_on, method, sum(amount - refunded) as cash from shop.marts.fct_payments group by 1, 2
  - name: finance_close.cash_in_euros
    group: finance
    table: finance.cash_in_euros
    sql: |
      select c.banked_on, sum(c.cash * x.rate) as euros
      from shop.finance.cash_received c
      join shop.raw.fx_rates x on x.quoted_on = c.banked_on
      where x.currency = 'EUR'
      group by 1
  - name: churn_model.features
    group: growth
    table: ml.churn_features
    sql: |
      select v.customer_id, v.last_order_on, v.lifetime_value, avg(t.rating) as mean_rating
      from shop.marts.customer_value v
      left join shop.marts.fct_tickets t on t.customer_id = v.customer_id
      group by 1, 2, 3

# Metabase, under one shared account. A dashboard with an exposure is declared in dbt.
dashboards:
  - id: 8
    exposure: {name: board_pack, label: Board pack, group: finance, tier: 1}
    views: 3
    cards:
      - select channel, sum(revenue) as total from shop.marts.revenue_by_channel where ordered_on >= '{month}' group by channel
      - select plan, mrr from shop.marts.recurring_revenue order by mrr desc
      - select department, sum(margin) as total from shop.marts.product_margin group by department
  - id: 12
    exposure: {name: store_performance, label: Store performance, group: operations, tier: 2}
    views: 5
    cards:
      - select region, sum(revenue) as total from shop.marts.store_sales where ordered_on = '{day}' group by region
      - select sku, units, lead_days from shop.marts.stock_cover where units < 10
  - id: 15
    exposure: {name: marketing_weekly, label: Marketing weekly, group: growth, tier: 2}
    views: 2
    cards:
      - select medium, sum(spend) / sum(clicks) as cost_per_click from shop.marts.campaign_spend where spent_on >= '{month}' group by medium
      - select visited_on, sum(visits) as total from shop.marts.web_traffic group by visited_on
      - select code, order_count, discount from shop.marts.coupon_use order by discount desc limit 20
  - id: 21
    exposure: {name: delivery_and_support, label: Delivery and support, group: operations, tier: 3}
    views: 2
    until_weeks_ago: 4
    cards:
      - select carrier, avg(transit_hours) as mean_hours from shop.marts.fct_shipments where shipped_at >= '{month}' group by carrier
      - select topic, avg(open_hours) as mean_hours from shop.marts.fct_tickets where opened_at >= '{month}' group by topic
  - id: 81
    views: 2
    cards:
      - select ordered_on, sum(net) as total from shop.marts.fct_orders where channel = 'marketplace' and ordered_on >= '{month}' group by ordered_on
  - id: 94
    views: 1
    cards:
      - select country_code, count(customer_id) as signups from shop.marts.dim_customers where created_at >= '{month}' group by country_code

# Nothing declares these. Each run sends all of its statements, or with `pick` one of them.
readers:
  - user: FINANCE_WORKBOOK
    role: FINANCE_READER
    driver: ODBC 3.2.0
    application: EXCEL.EXE
    schedule: {days: month-end, hour: 16}
    sql:
      - select period, revenue, vat from shop.finance.monthly_revenue where period = '{month}'
      - select method, sum(cash) as total from shop.finance.cash_received where banked_on >= '{month}' group by method
  - user: TAX_RETURN
    role: FINANCE_READER
    service: true
    driver: PythonConnector 3.12.0
    tag: vat_return_{day}
    schedule: {days: quarter-end, hour: 7}
    sql:
      - select ordered_on, sum(tax) as vat from shop.marts.fct_orders where status <> 'canceled' group by ordered_on
  - user: PARTNER_FEED
    role: EXPORTER
    service: true
    driver: Go 1.19.1
    tag: affiliate_feed run_id={run}
    unload: s3://acme-partners/affiliates/{day}/
    schedule: {days: mondays, hour: 6}
    sql:
      - select order_id, channel, net, ordered_on from shop.marts.fct_orders where coupon_id is not null
  - user: CRM_SYNC
    role: EXPORTER
    service: true
    driver: JavaScript 1.14.0
    application: Hightouch
    schedule: {days: daily, hour: 7}
    sql:
      - |
        select c.email, v.lifetime_value, v.last_order_on
        from shop.marts.dim_customers c
        join shop.marts.customer_value v on v.customer_id = c.customer_id
        where c.marketing_opt_in
  - user: BILLING_APP
    role: APP_READER
    service: true
    driver: JDBC 3.14.4
    comment: "/*action='show',application='billing',controller='invoices',traceparent='00-{run}-01'*/"
    schedule: {days: daily, hour: 1, hours: 22, times: 12}
    sql:
      - select payment_id, amount, refunded from shop.marts.fct_payments where order_id = {number}
  - user: HEX_SVC
    role: ANALYST
    service: true
    driver: JDBC 3.14.4
    application: Hex
    comment: '-- Hex query metadata: {"context": "LOGIC_VIEW", "project_id": "3f6c1b0e-7a52-4d19-9c44-5be0a1d27f83", "project_name": "Channel mix forecast", "project_url": "https://app.hex.tech/acme/hex/3f6c1b0e-7a52-4d19-9c44-5be0a1d27f83/draft/logic", "user_email": "forecasting@example.com", "trace_id": "{run}"}'
    schedule: {days: weekdays, hour: 10, hours: 6, chance: 0.3}
    sql:
      - select * from shop.marts.revenue_by_channel where ordered_on >= '{month}'
  # A person on the scheduler's login.
  - user: AIRFLOW_SVC
    role: TRANSFORMER
    service: true
    driver: JDBC 3.14.4
    application: DBeaver_DBeaver
    schedule: {days: weekdays, hour: 14, hours: 4, chance: 0.12}
    sql:
      - select channel, count(order_id) as order_count from shop.marts.fct_orders where ordered_on = '{day}' group by channel
  - user: GROWTH_ANALYST
    role: ANALYST
    driver: Snowflake Web App
    pick: true
    schedule: {days: weekdays, hour: 9, hours: 8, times: 3, chance: 0.5}
    sql:
      - select device, avg(depth) as mean_depth from shop.marts.web_traffic where visited_on >= '{month}' group by device
      - select campaign_id, count(session_id) as visits from shop.staging.stg_web_sessions where started_at >= '{day}' group by campaign_id
      - select city, count(customer_id) as signups from shop.marts.dim_customers group by city order by 2 desc limit 10
      - select * from shop.ml.churn_features limit 100
  - user: SUPPORT_ANALYST
    role: ANALYST
    driver: Snowflake Web App
    pick: true
    schedule: {days: weekdays, hour: 9, hours: 8, times: 2, chance: 0.4}
    sql:
      - select order_id, status, net from shop.marts.fct_orders where customer_id = {number}
      - select reason, sum(amount) as total from shop.staging.stg_refunds where refunded_at >= '{month}' group by reason
      - select topic, avg(rating) as mean_rating from shop.marts.fct_tickets group by topic
  # One that began last week, and one that ended before it.
  - user: PRICING_SHEET
    role: ANALYST
    driver: JDBC 3.14.4
    application: Coefficient
    schedule: {days: weekdays, hour: 8, from_weeks_ago: 1}
    sql:
      - select channel, sum(revenue) as total from shop.marts.revenue_by_channel where ordered_on >= '{month}' group by channel
  - user: CARRIER_SYNC
    role: EXPORTER
    service: true
    driver: PythonConnector 3.12.0
    schedule: {days: daily, hour: 5, until_weeks_ago: 1}
    sql:
      - select carrier, avg(transit_hours) as mean_hours from shop.marts.fct_shipments where shipped_at >= '{day}' group by carrier
  - user: STORE_BONUS
    role: FINANCE_READER
    service: true
    driver: PythonConnector 3.12.0
    schedule: {days: month-end, hour: 20}
    sql:
      - select store_id, sum(revenue) as total from shop.marts.fct_orders_v2 where ordered_on >= '{month}' group by store_id
    earlier:
      - {until: 45, sql: "select store_id, sum(net) as total from shop.marts.fct_orders where ordered_on >= '{month}' group by store_id"}
  # A monitor, which is upkeep.
  - user: MONITOR_SVC
    role: MONITOR
    service: true
    driver: PythonConnector 3.12.0
    application: MonteCarlo
    schedule: {days: daily, hour: 8}
    sql:
      - select count(order_id) as ids, count(channel) as channels, count(status) as statuses, max(ordered_on) as newest from shop.marts.fct_orders
      - select count(email) as emails, max(created_at) as newest from shop.marts.dim_customers
      - select count(gift_note) as notes, max(placed_at) as newest from shop.raw.orders
