"""The jobs that hand a crawl back: `clean`, `label` and `sample`."""
