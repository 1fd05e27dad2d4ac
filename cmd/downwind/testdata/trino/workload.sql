-- Each line is a user, and a statement that Trino runs in lake.sales. Nobody reads what the writers fill.
admin: create schema sales
admin: create table orders (id bigint, customer bigint, total double, tax double, status varchar, address row(city varchar, zip varchar), tags array(varchar), note varchar, coupon varchar)
admin: create table customers (id bigint, name varchar, region varchar, email varchar, fax varchar)
admin: create table ledger (id bigint, amount double)
admin: create view paid as select id, customer, total from orders where status = 'paid'
admin: create view paid_by_region as select c.region, sum(p.total) as total from paid p join customers c on c.id = p.customer group by 1
plain: select total from orders where id = 7
through_view: select total from paid
through_views: select region from paid_by_region
star: select * from customers
inner_star: select id from (select * from orders)
counter: select count(*) from orders
field: select address.city from orders
unnester: select tag from orders cross join unnest(tags) as t(tag)
lambda: select filter(tags, tax -> tax <> '') from orders
windowed: select rank() over (partition by customer order by tax) from orders
cte: with big as (select id, tax from orders where total > 9) select id from big
correlated: select name from customers c where exists (select 1 from orders o where o.customer = c.id and o.tax > 0)
using_join: select name from customers join orders using (id)
united: select email from customers union all select status from orders
grouped: select status, grouping(status) from orders group by rollup (status) having max(tax) > 1
prepared: execute immediate 'select tax from orders where id = ?' using 1
pruned: select coupon from orders where false
creator: create table copies as select id, total * 2 as doubled from paid
loader: insert into ledger select id, total + tax from orders where address.zip = '1'
mistaken: select note, nope from orders
