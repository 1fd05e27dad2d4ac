-- Evidence: what each record said. No table has a key, because DuckDB's indexes slow appends and
-- keep deleted rows from being reclaimed. Ids are XXH3 hashes, and writers check them for repeats.
-- A row's revision is the commit that stored it. Times are UTC.

CREATE TABLE meta (
    key   VARCHAR NOT NULL,
    value VARCHAR NOT NULL
);

-- Statements without their literals and comments.
CREATE TABLE shapes (
    revision BIGINT  NOT NULL,
    id       UBIGINT NOT NULL,
    dialect  VARCHAR NOT NULL,
    text     VARCHAR NOT NULL,
    cut      BOOLEAN NOT NULL
);

-- Warehouses' accounts of what statements touched: lineage.Access as JSON.
CREATE TABLE accesses (
    revision BIGINT  NOT NULL,
    id       UBIGINT NOT NULL,
    body     VARCHAR NOT NULL
);

-- One row for each log record. Rows with one warehouse and key tell of one execution.
CREATE TABLE executions (
    revision       BIGINT    NOT NULL,
    record         UBIGINT   NOT NULL, -- hash of the row's content
    key            UBIGINT   NOT NULL, -- hash of reference
    started        TIMESTAMP NOT NULL,
    warehouse      VARCHAR   NOT NULL,
    reference      VARCHAR   NOT NULL, -- query id, or place in the log
    source         VARCHAR   NOT NULL,
    parent_key     UBIGINT,
    root_key       UBIGINT,
    principal      VARCHAR,
    role           VARCHAR,
    session        VARCHAR,
    sequence       BIGINT    NOT NULL,
    client         VARCHAR,
    tag            VARCHAR,
    comment        VARCHAR,            -- identifying keys only
    default_db     VARCHAR,
    default_schema VARCHAR,
    shape          UBIGINT,
    shape_rank     UINTEGER  NOT NULL, -- the highest wins among one execution's rows
    literals       UBIGINT,            -- keyed digest, for a statement that writes
    access         UBIGINT,
    failed         BOOLEAN   NOT NULL,
    wrapper        BOOLEAN   NOT NULL,
    sampled        BOOLEAN   NOT NULL,
    runs           BIGINT    NOT NULL
);

CREATE TABLE sessions (
    revision  BIGINT  NOT NULL,
    record    UBIGINT NOT NULL,
    warehouse VARCHAR NOT NULL,
    session   VARCHAR NOT NULL,
    client    VARCHAR NOT NULL
);

-- What declarations state: lineage.Content as JSON.
CREATE TABLE contents (
    revision BIGINT  NOT NULL,
    id       UBIGINT NOT NULL,
    body     VARCHAR NOT NULL
);

-- One row for each time that a content was declared.
CREATE TABLE declarations (
    revision           BIGINT    NOT NULL,
    record             UBIGINT   NOT NULL,
    content            UBIGINT   NOT NULL,
    source             VARCHAR   NOT NULL,
    declared           TIMESTAMP NOT NULL, -- when it was stored, if it has no time of its own
    undated_subject    UBIGINT,            -- set if it has no time of its own
    run_id             VARCHAR,
    run_state          VARCHAR,
    query_key          UBIGINT,            -- the key of an execution that the run claims
    query_source       VARCHAR,
    consumer_namespace VARCHAR,
    consumer_name      VARCHAR
);

-- How far each source has been read, and how that went.
CREATE TABLE sources (
    name     VARCHAR NOT NULL,
    position VARCHAR NOT NULL,
    health   VARCHAR NOT NULL -- Health as JSON
);

-- What people record. It cannot be rebuilt from any log, so no row is ever changed or removed.
CREATE TABLE journal (
    revision BIGINT    NOT NULL,
    position INTEGER   NOT NULL, -- within its revision
    kind     VARCHAR   NOT NULL,
    subject  VARCHAR   NOT NULL,
    author   VARCHAR   NOT NULL,
    recorded TIMESTAMP NOT NULL,
    body     VARCHAR   NOT NULL  -- JSON, in a shape that its kind decides
);

-- The reports that were made on schedule.
CREATE TABLE reports (
    id    VARCHAR   NOT NULL,
    due   TIMESTAMP NOT NULL,
    owner VARCHAR   NOT NULL, -- empty for the whole company's
    body  VARCHAR   NOT NULL  -- report.Report as JSON
);

-- One row for each place that a report is to go.
CREATE TABLE deliveries (
    report      VARCHAR NOT NULL,
    destination VARCHAR NOT NULL,
    attempts    INTEGER NOT NULL,
    attempted   TIMESTAMP,
    delivered   BOOLEAN NOT NULL,
    error       VARCHAR NOT NULL
);
