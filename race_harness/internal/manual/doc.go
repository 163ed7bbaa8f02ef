// Package manual keeps the README and the pages under docs/ true. It has only
// tests. They fail when a generated block is stale, when a link is dead or, with
// -tags sweep, when a command that a page shows does not run. To write the blocks again:
//
//	go test ./race_harness/internal/manual -update
//
// A block stands between <!-- generated: RECIPE --> and <!-- end -->:
//
//	harness ARGS [< LINE;LINE]   the output of race_harness, given that input
//	code PATH [DECL ...]         a file, or some of its declarations
//	diff LOCK LOCK               a unified diff of their main files
//	timeline LOCK SCENARIO       a picture of that race, written to docs/img
//	search LOCK                  the harm that the default search finds, and why
//	example PATH NAME            the output that an Example function checks
//	table LOCK ...               those locks' rows of the table, in Markdown
//	short-table LOCK ...         the same with 2 increments, for locks that are slow to simulate
package manual
