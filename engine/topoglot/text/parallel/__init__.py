"""Readers for files of sentence pairs: tables, TMX, SGML and JRC-Acquis."""
