"""What people read of an experiment: a page, Markdown, a chart and a table for a paper, and CSV."""
