"""One reader per source. Each fills a `Draft` in its file's own frame, with y up."""
