-- Look-alikes of Redshift's system views, with their types and their padding, for PostgreSQL.
create role downwind login;
create schema raw;
create table raw.orders (id int, amount numeric(12, 2), region varchar(20), tax int, note text);
create view raw.taxes as select id, tax from raw.orders;

create table svv_user_info (user_id serial, user_name text unique, superuser boolean, syslog_access text);
insert into svv_user_info values (100, 'downwind', false, 'UNRESTRICTED');
alter sequence svv_user_info_user_id_seq restart 101;
create table svv_redshift_databases as select 'shop' as database_name, 'local' as database_type;
create view svv_columns as select *, null::text as remarks from information_schema.columns where table_schema = 'raw';
create table svv_datashares (share_type text, share_name text, producer_account text, producer_namespace text, source_database text, consumer_database text);
create table svv_datashare_objects (share_type text, share_name text, producer_account text, producer_namespace text, object_type text, object_name text,
  include_new boolean);
create table svv_rls_policy (poldb text, polname text, polalias text, polatts text, polqual text);
create table svv_rls_attached_policy (relschema text, relname text, polname text);

create table sys_query_history (user_id int, query_id bigserial, query_label char(320), session_id int, database_name char(128), status char(10),
  start_time timestamp, end_time timestamp, error_message char(512), query_text char(4000));
create table sys_pieces (query_id bigint, sequence int, stored char(4000), late boolean);

-- While fault says so, the text of the last day's statements cannot be read.
create table fault as select false as breaks;
create function sys_text(text, boolean) returns text language plpgsql as $$
begin
  if $2 and (select breaks from fault) then raise 'the node has gone'; end if;
  return $1;
end $$;
create view sys_query_text as select query_id, sequence, sys_text(stored, late)::char(4000) as text from sys_pieces;

create function run(login text, statement text, began timestamp, ended timestamp) returns void language plpgsql as $$
declare
  escaped text := replace(statement, E'\n', '\n');
  id bigint;
begin
  insert into svv_user_info (user_name) values (login) on conflict do nothing;
  insert into sys_query_history (user_id, query_label, session_id, database_name, status, start_time, end_time, query_text)
    select user_id, 'default', 7, 'shop', 'success', began, ended, left(escaped, 4000) from svv_user_info where user_name = login
    returning query_id into id;
  insert into sys_pieces select id, n, substr(escaped, 1 + n * 4000, 4000), began > now() - interval '1 day'
    from generate_series(0, (length(escaped) - 1) / 4000) n;
end $$;

grant pg_read_all_data to downwind;
