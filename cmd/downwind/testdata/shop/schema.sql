create table shop.public.orders (id bigint primary key, email text, amount numeric, status text, coupon text);
create table shop.public.refunds (id bigint primary key, amount numeric);
create view shop.public.paid_orders as select id, amount from shop.public.orders where status = 'paid';
