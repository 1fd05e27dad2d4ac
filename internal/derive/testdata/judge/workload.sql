-- Each paragraph is one session of the role that its first line names. Statements end with a semicolon at the end of a line.

-- plain
select amount from sales.orders;

-- filters
select o.id from sales.orders o where status = 'paid' and exists (select 1 from sales.lines l where l.order_id = o.id and qty > 1);

-- bare_join
select name, sum(amount) from sales.customers c join sales.orders on customer_id = c.id group by name having max(placed) > '2020-01-01' order by 2;

-- using_join
select title from sales.lines join sales.skus using (sku);

-- natural_join
select count(*) from sales.skus natural join archive.stock;

-- shadowing_cte
with orders as (select id as legacy from sales.customers) select legacy from orders;

-- default_path
select legacy from orders;

-- set_path
set search_path = sales, public;
select coupon from orders;

-- config_path
select set_config('search_path', 'archive', false);
select total from totals;

-- lateral
select c."Tier", last.placed from sales.customers c
  cross join lateral (select placed from sales.orders where customer_id = c.id order by amount desc limit 1) last;

-- correlated
select (select max(price) from sales.lines where order_id = orders.id) from sales.orders;

-- order_alias
select amount as status from sales.orders order by status;

-- group_column
select status as coupon, count(*) from sales.orders group by coupon, status;

-- windows
select rank() over w, sum(amount) filter (where note is null) over (partition by customer_id) from sales.orders window w as (order by placed);

-- distinct_on
select distinct on (region) name from sales.customers order by region, born;

-- conditions
select case when qty > 0 then price else 0 end, coalesce(sku, '') from sales.lines;

-- set_operation
select sku from sales.lines union select sku from sales.skus except select sku from archive.stock where on_hand = 0;

-- recursion
with recursive chain(n) as (select weight from sales.skus union all select n + 1 from chain where n < 3) select n from chain;

-- star
select * from sales.skus;

-- whole_row
select to_jsonb(l) from sales.lines l;

-- counter
select count(*) from sales.orders;

-- inserter
insert into archive.totals (day, total) select placed, sum(amount) from sales.orders group by 1;

-- upserter
insert into archive.stock (sku, on_hand) values ('a', 1) on conflict (sku) do update set on_hand = stock.on_hand + excluded.on_hand;

-- updater
update sales.orders o set note = c.name from sales.customers c where c.id = o.customer_id and c.region = 'x' returning o.status;

-- deleter
delete from sales.lines l using sales.skus s where s.sku = l.sku and weight < 0;

-- merger
merge into archive.totals t using (select placed, amount from sales.orders) o on t.day = o.placed
  when matched then update set total = o.amount when not matched then insert (day, source) values (o.placed, 'merge');

-- writing_cte
with gone as (delete from sales.orders where coupon = 'x' returning amount) insert into archive.totals (total) select amount from gone;

-- copier
copy (select born from sales.customers where "Tier" = 1) to stdout;
copy sales.skus (title) to stdout;

-- cursor
declare c cursor with hold for select price from sales.lines order by qty;
fetch 10 from c;
close c;

-- prepared
prepare p (text) as select id from sales.orders where coupon = $1;
execute p('x');

-- temporary
create temporary table orders as select name as legacy from sales.customers;
select legacy from orders;
drop table orders;

-- several
select weight from sales.skus; select region from sales.customers;

-- bound
select note from sales.orders where placed > $1::date;

-- grouping_sets
select region, "Tier", count(*) from sales.customers group by rollup (region, "Tier");

-- functions
select x from sales.orders, unnest(string_to_array(note, ',')) x where extract(year from placed) = 2020 and amount between 1 and 2;

-- failing
select unused, missing from sales.customers;
