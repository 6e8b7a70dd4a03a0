"""The checksum of a stored file: its 128-bit XXH3 hash, in hexadecimal."""

import hashlib
from pathlib import Path

import xxhash

new_checksum = xxhash.xxh3_128


def checksum_of_bytes(data: bytes) -> str:
    return new_checksum(data).hexdigest()


def checksum_of(path: Path) -> str:
    with path.open("rb", buffering=0) as file:
        return hashlib.file_digest(file, new_checksum).hexdigest()
