create schema sales;
create schema archive;
create table sales.customers (id int primary key, name text, region text, "Tier" int, born date, unused text);
create table sales.orders (id int primary key, customer_id int, amount numeric, status text, placed date, coupon text, note text);
create table sales.lines (order_id int, sku text, qty int, price numeric);
create table sales.skus (sku text primary key, title text, weight int);
create table public.orders (id int, legacy text);
create table archive.totals (day date, total numeric, source text);
create table archive.stock (sku text primary key, on_hand int);
