create role superset login;
create table orders (id int, placed timestamp, customer int, total numeric, tax numeric, discount numeric, status text, channel text, tenant text,
  coupon text, note text);
create table customers (id int, name text, region text, "Signed Up" date, fax text);
insert into orders values (1, '2026-01-05', 1, 100, 19, 5, 'paid', 'web', 'acme', 'x', '');
insert into customers values (1, 'Ann', 'EU', '2025-01-01', '');
grant select on orders, customers to superset;
