-- Writes types.parquet, in DuckDB.
COPY (
    SELECT 27021597809814253::DECIMAL(38, 0) AS ID, TIMESTAMPTZ '2026-03-02 09:15:07.123+00' AS START_TIME,
        TIMESTAMP_MS '2026-03-02 09:15:07.123' AS local, DATE '2026-03-02' AS day, 'select "é"' AS sql, true AS ok,
        [{name: 'a', columns: ['x', 'y']}, {name: 'b', columns: []}] AS tables, MAP {'team': 'data'} AS labels,
        {job: {id: 42}, notebook: NULL::VARCHAR} AS source
    UNION ALL SELECT -2, NULL, NULL, NULL, NULL, NULL, [], NULL, NULL
    UNION ALL SELECT 0, NULL, NULL, NULL, 'select ' || (range % 3), NULL, NULL, NULL, NULL FROM range(5000)
    ORDER BY ok, tables, sql
) TO 'types.parquet' (FORMAT parquet, ROW_GROUP_SIZE 2048);
