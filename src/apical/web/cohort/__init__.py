"""The tables, pages and figures of a cohort: changes, second reads, the flow chart, the methods."""
