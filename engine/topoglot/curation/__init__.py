"""Handing a crawl back as shards of rows: cleaned, labelled by an atlas, or sampled by domain."""
