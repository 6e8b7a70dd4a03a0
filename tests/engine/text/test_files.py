import shutil
from pathlib import Path

import pytest
from xopen import xopen

from topoglot.errors import InputError
from topoglot.text import Document, read_documents
from topoglot.text.files import expand, language_of, read_blocks, read_lines


@pytest.mark.parametrize("suffix", [".gz", ".xz", ".bz2", ".zst"])
def test_compressed_files_are_read_and_truncated_ones_refused(tmp_path, suffix):
    path, lines = tmp_path / f"a.txt{suffix}", [f"line {n}" for n in range(3000)]
    with xopen(path, "wt", threads=0) as file:
        file.write("\n".join(lines))
    assert list(read_lines(path)) == lines
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="cut short"):
        list(read_lines(path))


def test_only_a_line_feed_ends_a_line(tmp_path):
    path = tmp_path / "a.txt"
    path.write_bytes("\ufeffa\r\n\r\nb\v\f\0\r\x85\u2028c\n".encode())
    assert list(read_lines(path)) == ["a", "", "b\v\f\0\r\x85\u2028c"]


def test_invalid_utf8_is_placed_on_its_line(tmp_path):
    path = tmp_path / "a.txt"
    path.write_bytes("ü\n".encode() * 50 + "ü\n".encode("latin-1"))
    with pytest.raises(InputError, match="0xFC") as caught:
        list(read_blocks(path, block_bytes=7))
    assert (caught.value.path, caught.value.line) == (str(path), 51)


def test_folders_and_globs_mean_their_visible_files(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ("b.txt", ".hidden", "sub/a[1].txt"):
        (tmp_path / name).touch()
    assert expand([tmp_path]) == [tmp_path / "b.txt", tmp_path / "sub/a[1].txt"]
    assert expand([tmp_path / "*.txt", tmp_path / "sub/a[1].txt"]) == expand([tmp_path])
    with pytest.raises(InputError, match="no such file"):
        expand([tmp_path / "missing"])


@pytest.mark.parametrize(
    ("name", "code"),
    [("train.de.gz", "de"), ("news.de-en.EN", "en"), ("it.fr.txt", "fr"), ("source.txt", None)],
)
def test_language_from_a_file_name(name, code):
    assert language_of(Path(name)) == code


def test_json_lines_and_text_files_give_documents(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_bytes(b'\xef\xbb\xbf{"id": 0, "Text": "a", "labels": ["x"]}\r\n\r\n{"text": "b"}')
    assert list(read_documents(path, "n")) == [
        Document("0", "a", labels=("x",)),
        Document("n:3", "b"),
    ]
    path = tmp_path / "b.txt"
    path.write_bytes(b"one\r\ntwo")
    assert list(read_documents(path)) == [Document(str(path), "one\ntwo")]


@pytest.mark.parametrize(
    ("content", "cause", "line"),
    [
        ("\n", "empty", None),
        ('{"text": "a"}\n{"text": "b', "broken JSON", 2),
        ("[1]", "not a JSON object", 1),
        ('{"body": "a"}', "body", 1),
    ],
)
def test_bad_records_name_their_line(tmp_path, content, cause, line):
    path = tmp_path / "a.jsonl"
    path.write_text(content)
    with pytest.raises(InputError, match=cause) as caught:
        list(read_documents(path))
    assert caught.value.line == line


@pytest.mark.parametrize(
    ("kind", "message"), [("zip", "a ZIP archive"), ("gztar", "a tar archive")]
)
def test_archives_are_not_taken_for_text(tmp_path, kind, message):
    (tmp_path / "texts").mkdir()
    (tmp_path / "texts/a.txt").write_text("Some text.\n")
    path = Path(shutil.make_archive(tmp_path / "packed", kind, tmp_path / "texts"))
    for read in (read_lines, read_documents):
        with pytest.raises(InputError, match=f"packed.*: this is {message}"):
            list(read(path))


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff{"text": "a", "label": " caf\u00e9"}\n'
        '\ufeff{"text": "b", "labels": ["cafe\u0301", ""]}',
        ' [\n {"text": "a",\n  "label": "café"},\n {"text": "b", "label": "café "}\n]\n',
    ],
    ids=["joined files", "array"],
)
def test_json_and_its_labels_as_people_save_them(tmp_path, text):
    (tmp_path / "a.json").write_text(text)
    found = [(d.id, d.text, d.labels) for d in read_documents(tmp_path / "a.json", "f")]
    assert found == [("f:1", "a", ("café",)), ("f:2", "b", ("café",))]


def test_a_fault_in_a_json_array_has_its_line(tmp_path):
    (tmp_path / "a.json").write_text('[\n{"text": "a"},\n{"text" "b"}\n]')
    with pytest.raises(InputError, match=r"a\.json:3: broken JSON"):
        list(read_documents(tmp_path / "a.json"))
