import gzip
import json

import pytest

from topoglot.errors import InputError
from topoglot.mt.parallel.reading import read_corpus, read_file_pair
from topoglot.mt.parallel.settings import PairFilterSettings
from topoglot.text.parallel.segments import read_parallel
from topoglot.text.tokenizer import Tokenizer
from topoglot_api.commands.demo import EXAMPLE

PAIRS = [("Ja, gut.", "Yes, fine."), ('Er sagt "nö"; ok', 'He says "no"; ok'), ("A & B", "A & B")]
DE_EN = (Tokenizer.whitespace("de"), Tokenizer.whitespace("en"))
TSV = "".join(f"{de}\t{en}\n" for de, en in PAIRS)


def quoted(separator, rows=PAIRS):
    return "".join(separator.join('"' + c.replace('"', '""') + '"' for c in r) + "\n" for r in rows)


def pairs_of(bitext):
    return list(zip(*bitext.lines(), strict=True))


@pytest.fixture
def write(tmp_path):
    def write(name, text, encoding="utf-8"):
        data = text.encode(encoding)
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", TSV),
        ("A.TSV.gz", "\ufeff" + TSV.replace("\n", "\r\n")),
        ("a.tsv", TSV.replace("\n", "\t\t\n")),
        ("a.tsv", "My corpus\n\nSource\tTarget\n" + TSV),
        ("a.tsv", "id\tEN-GB\tde_DE\n" + "".join(f"7\t{en}\t{de}\n" for de, en in PAIRS)),
        ("a.tsv", "English\tGerman\n" + "".join(f"{en}\t{de}\n" for de, en in PAIRS)),
        ("a.tsv", TSV.replace("\t".join(PAIRS[1]) + "\n", quoted("\t", PAIRS[1:2]))),
        ("a.tsv", quoted("\t")),
        ("a.tsv", TSV.replace("\n", "\r")),
        ("a.jsonl", "".join(json.dumps({"id": 1, "en": en, "DE": de}) + "\n" for de, en in PAIRS)),
        ("a.json", json.dumps([{"translation": {"de": de, "en": en}} for de, en in PAIRS])),
        ("a.csv", quoted(",")),
        ("a.csv", quoted(", ")),
        ("a.csv", quoted(";").replace("\n", "\r\n")),
        ("a.csv", "sep=;\nde;en\n" + quoted(";")),
        ("a.csv", "Export,\n,\n de , en \n" + quoted(",")),
    ],
)
def test_tables_as_people_save_them(write, name, text):
    assert pairs_of(read_corpus(write(name, text), DE_EN)) == PAIRS


def test_a_cell_may_hold_a_line_break_and_a_row_may_lack_a_side(write):
    path = write("a.csv", '"eins\nzwei",one two\n\nallein\ndrei,three\n')
    expected = [("eins zwei", "one two"), ("", ""), ("allein", ""), ("drei", "three")]
    assert pairs_of(read_corpus(path, DE_EN)) == expected


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.tsv", "a\tb\n1\tc\td\n", r"a\.tsv:2: this row has 3 columns(?s:.*)header"),
        ("a.csv", 'a,b\nc,d\n"e,f\ng,h\n', r"a\.csv:3: this row is not valid CSV"),
        ("a.tsv", "a b\nc d\n", "no row has two columns"),
        ("a.en-de.tsv", "a\tb\n", "suggests that en is the first column"),
        ("a.csv", 'a,b\rc,"d\ne"\r', "a CR stands outside quotes"),
        ("a.csv", '"a, b",c,1\nd,e,2\n', r"a\.csv:1: this row has 3 columns"),
        ("a.jsonl", '{"de": "a", "en": "b"}\n{"de": "a"}', r"a\.jsonl:2: .* in each language"),
        ("a.jsonl", '{"de": "a", "en": ["b"]}', "in each language"),
        ("a.tsv", "", "no sentence pairs"),
        ("a.docx", "a\tb\n", "does not tell the format"),
        ("a.tmx", "<tmx>\n<tu>\n</tmx>", r"a\.tmx:3: this is not valid XML"),
        ("a.tmx", '<tmx><tu><tuv lang="fr"><seg>a</seg></tuv></tu></tmx>', "the file has fr"),
        ("a.tmx", "<a>" * 10_000, "nested more than"),
        ("a.tmx", '<?xml version="1.0" encoding="nonesuch"?><tmx/>', "cannot be read"),
        ("a.tmx", '<!DOCTYPE a [<!ENTITY e SYSTEM "b.txt">]><a>&e;</a>', "not valid XML"),
        ("a.xml", "<other/>", "no JRC-Acquis link file"),
    ],
)
def test_faults_are_named(write, name, text, message):
    with pytest.raises(InputError, match=message):
        read_corpus(write(name, text), DE_EN)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso-8859-1"])
def test_tmx_drops_inline_codes_and_finds_regional_languages(write, encoding):
    text = f"""<?xml version="1.0" encoding="{encoding}"?>
    <tmx xmlns="http://www.lisa.org/tmx14"><body>
      <tu><note>no text</note>
        <tuv xml:lang="EN-US"><seg>A <bpt i="1">&lt;b></bpt>big<ept i="1">&lt;/b></ept>
          <hi>door</hi></seg></tuv>
        <tuv xml:lang="fr"><seg>Une porte</seg></tuv>
        <tuv lang="de"><seg>Eine große<ph>{{1}}<sub>Fußnote</sub></ph> Tür</seg></tuv></tu>
      <tu><tuv xml:lang="de"><seg>allein</seg></tuv></tu>
    </body></tmx>"""
    bitext = read_corpus(write("a.tmx", text, encoding), DE_EN)
    assert pairs_of(bitext) == [("Eine große Tür", "A big door"), ("allein", "")]


def test_sgml_pairs_segments_by_their_ids(write):
    source = write(
        "src.sgm",
        '<srcset><DOC docid="a"><seg id="1"> S & P < 3 </seg>\n<seg id=2>zwei\nZeilen</seg></DOC>'
        '<doc docid="b"><seg id="1">&quot;b&quot;</seg></doc></srcset>',
    )
    target = write(
        "ref.sgm",
        '<doc sysid="r1" docid="b"><seg id="1">b</seg></doc>'
        '<doc sysid="r1" docid="a"><seg id="1">S &amp; P</seg><seg id="2">two</seg></doc>'
        '<doc sysid="r2" docid="b"><seg id="1">other</seg></doc>',
    )
    expected = [("S & P < 3", "S & P"), ("zwei Zeilen", "two"), ('"b"', "b")]
    assert pairs_of(read_file_pair(source, target, DE_EN)) == expected
    with pytest.raises(InputError, match=r"has 3 segments and .* has 1"):
        read_file_pair(source, write("few.sgm", '<doc docid="b"><seg id="1">b</seg>'), DE_EN)
    with pytest.raises(InputError, match=r"cut\.sgm:2: this <seg> is never closed"):
        read_file_pair(source, write("cut.sgm", '<doc docid="b">\n<seg id="1">b'), DE_EN)


@pytest.mark.parametrize(("name", "select"), [("links.xml", "de en"), ("jrc-de-en.xml", "")])
def test_jrc_links_join_paragraphs_in_either_direction(write, name, select):
    documents = [
        write("jrc3D1_01-de.xml", '<TEI.2><head n="1">Titel</head><p n="2">eins zwei</p></TEI.2>'),
        write(
            "jrc3D1_01-en.xml",
            '<TEI.2><head n="1">Title</head><p n="2">one</p><p n="3">two</p><p n="4">x</p></TEI.2>',
        ),
    ]
    text = f"""<TEI.2><div type="body" n="3D1(01)" select="{select}"><linkGrp>
        <link type="1-1" xtargets="1;1"/><link type="1-2" xtargets="2;2 3"/>
        <link type="0-1" xtargets=";4"/></linkGrp></div></TEI.2>"""
    links = write(name, text)
    expected = [("Titel", "Title"), ("eins zwei", "one two"), ("", "x")]
    assert pairs_of(read_corpus(links, DE_EN, documents)) == expected
    assert pairs_of(read_corpus(links, DE_EN[::-1], documents)) == [p[::-1] for p in expected]
    with pytest.raises(InputError, match="not given in en"):
        read_corpus(links, DE_EN, documents[:1])
    with pytest.raises(InputError, match=r"en\.xml: paragraph 9 is linked, but missing"):
        read_corpus(write(name, text.replace(";4", ";9")), DE_EN, documents)


def test_real_files(shared_data, write):
    formats = shared_data / "formats"

    def tokenizers(*languages):
        return tuple(map(Tokenizer.whitespace, languages))

    memory = pairs_of(read_corpus(formats / "tmx/XuanZang.tmx", DE_EN))
    assert memory[0][1] == "Xuan Zang, Possibly China's Greatest Translator"
    assert len(read_corpus(formats / "tmx/my_memory.tmx", tokenizers("en", "ru"))) > 10
    sample = read_corpus(formats / "tmx/tmx_sample_document.tmx", tokenizers("en", "fr"))
    assert pairs_of(sample)[1] == ("menu", "menu")
    news = read_file_pair(formats / "sgml/test-src.fr.sgm", formats / "sgml/test-ref.en.sgm", DE_EN)
    assert (len(news), pairs_of(news)[0][1]) == (85, "Illhaeusern... finally")
    documents = [
        formats / "jrc-acquis/jrc31958D1006_01-en.xml",
        write("jrc31958D1006_01-de.xml", '<TEI.2><p n="9">Im Namen des Rates</p></TEI.2>'),
    ]
    links = write("de-en.xml", '<div type="body" n="31958D1006(01)"><link xtargets="9;9"/></div>')
    assert pairs_of(read_corpus(links, DE_EN, documents)) == [
        ("Im Namen des Rates", "For the Council")
    ]


@pytest.mark.parametrize("character", "\v\f\0\r\x85\u2028\xa0")
@pytest.mark.parametrize("tokenizers", [DE_EN, (Tokenizer("de"), Tokenizer("en"))])
def test_odd_characters_never_shift_the_lines(write, character, tokenizers):
    source = write("a.de", f"a{character}b\n{character}\nc\n")
    bitext = read_file_pair(source, write("a.en", "x\ny\nz"), tokenizers)
    assert pairs_of(bitext)[2:] == [("c", "z")]
    table = write("a.tsv", f"a{character}b\tx\nc\tz\n")
    assert pairs_of(read_corpus(table, tokenizers))[1:] == [("c", "z")]


def test_unfit_pairs_are_counted_by_their_first_fault(write):
    source = write("a.de", "\n".join(["", "a", "w " * 5000, "a " * 11, "a " * 10]))
    bitext = read_file_pair(source, write("a.en", "x\n\nx\nx y\nx y\n"), DE_EN)
    fit, skipped = bitext.screen(PairFilterSettings())
    assert fit.tolist() == [False, False, False, False, True]
    assert skipped == {"empty": 2, "too_long": 1, "lopsided": 1}


def test_columns_in_the_wrong_order_are_refused_unless_a_header_names_them(write):
    german, english = read_parallel([EXAMPLE / "train.de", EXAMPLE / "train.en"])
    rows = "".join(f"{en}\t{de}\n" for de, en in zip(german, english, strict=True))
    with pytest.raises(InputError, match="this text suggests that en is the first column"):
        read_corpus(write("a.tsv", rows), DE_EN)
    assert pairs_of(read_corpus(write("a.tsv", rows), DE_EN[::-1]))[0] == (english[0], german[0])
    assert pairs_of(read_corpus(write("a.tsv", "en\tde\n" + rows), DE_EN))[0][0] == german[0]


@pytest.mark.parametrize("text", ["a\n\nb", "a\n\nb\n\n \n", "a\r\rb\r", "\ufeffa\r\n\r\nb\r\n"])
def test_line_ends_and_blank_lines_at_the_end_do_not_matter(write, text):
    paths = write("a.de", text), write("a.en", "x\ny\nz\n")
    assert read_parallel(paths) == [["a", "", "b"], ["x", "y", "z"]]
    assert pairs_of(read_file_pair(*paths, DE_EN)) == [("a", "x"), ("", "y"), ("b", "z")]


def test_a_blank_line_that_shifts_the_text_is_refused(write):
    paths = write("a.de", "a\n\nb\n"), write("a.en", "x\ny\n")
    for read in (read_parallel, lambda paths: read_file_pair(*paths, DE_EN)):
        with pytest.raises(InputError, match=r"a\.en: has 2 lines, but .*a\.de has 3"):
            read(paths)


def test_sgml_of_any_name_is_matched_by_ids_and_plain_text_by_position(write):
    segments = ['<seg id="1">a &amp; b</seg>\n', '<seg id="2">c</seg>\n']
    reference = write("ref.sgm", "".join(['<doc docid="d">\n', *segments]))
    output = write("out.en", "".join(['<srcset id="s">\n<doc docid="d">\n', *segments[::-1]]))
    plain = write("plain.en", "a & b\nc\n")
    assert read_parallel([reference, output, plain]) == [["a & b", "c"]] * 3
