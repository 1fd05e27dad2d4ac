// Package judge has only tests: those in which DuckDB judges the analyzer, and the benchmarks on its copy of
// TPC-DS. They are apart so that the analyzer's other tests need not link DuckDB.
package judge
