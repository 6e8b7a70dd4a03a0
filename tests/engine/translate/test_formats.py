"""In each format, all but the text is preserved, and a translation cannot become markup.

Random documents are translated by engines that change, reorder or add signs of markup. Another
parser than ours must then find the same structure, and the text that the engine gave.
"""

import html
import random
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import polib
import pytest
from markdown_it import MarkdownIt
from resiliparse.parse.html import HTMLTree

from tests.engine.adapt.toy import toy_system
from tests.engine.translate.engines import translator_of
from topoglot import Translator
from topoglot.errors import InputError
from topoglot.translate.formats.reading import document_format, read_document

SAMPLES = Path(__file__).with_name("documents")
SIGNS = [
    "<",
    ">",
    "&",
    '"',
    "'",
    "*",
    "**",
    "_",
    "`",
    "[",
    "](",
    "|",
    "#",
    "\\",
    "-->",
    "~~",
    "]]>",
    "!",
]
SIGNS += ["<script>", "</p>", "&amp;", "{\\b}", "-", "+", "$", "=", "msgid"]


def words(rng):
    return " ".join(rng.choices(["haus", "geld", "alt", "grün", "bank"], k=rng.randint(1, 4)))


def inline(rng, pairs, marks, depth=0):
    """Words with elements around some, whose opening and closing tags are the `pairs`."""
    parts = [words(rng)]
    for _ in range(rng.randint(0, 2 - depth)):
        index = rng.randrange(len(pairs))
        inner = inline(rng, pairs[:index] + pairs[index + 1 :], marks, depth + 1)
        parts += [
            rng.choice([*marks, inner.join(pairs[index]), inner.join(pairs[index])]),
            words(rng),
        ]
    return " ".join(parts)


def random_html(rng):
    pairs = [("<b>", "</b>"), ("<a href='/x?a=1&amp;b' title=\"haus\">", "</a>"), ("<EM>", "</EM>")]
    marks = [
        "<br>",
        "<!-- haus -->",
        "<code>haus &lt;</code>",
        "<img src=a.png alt=haus>",
        "&nbsp;",
    ]
    marks += ['<span translate="no">haus <i>geld</i></span>', "\n    "]
    blocks = [
        "<p>{}</p>",
        "<ul>\n <li>{}\n <li>alt</ul>",
        "<script>a < '{}'</script>",
        "<pre> {}</pre>",
    ]
    return "\n".join(rng.choice(blocks).format(inline(rng, pairs, marks)) for _ in range(3))


def html_structure(text):
    def walk(node, is_kept):
        for child in node.child_nodes:
            if child.tag == "#text" and not is_kept:
                continue
            attributes = (
                {} if child.tag.startswith(("#", "!")) else {a: child[a] for a in child.attrs}
            )
            kept = child.tag in ("script", "pre", "code") or attributes.get("translate") == "no"
            shown = {a: "" if a in ("alt", "title") else v for a, v in attributes.items()}
            yield repr(
                (
                    child.tag,
                    shown,
                    child.text if is_kept else "",
                    sorted(walk(child, is_kept or kept)),
                )
            )

    body = HTMLTree.parse(text).body
    return [*walk(body, False)]


def random_markdown(rng):
    pairs = [("**", "**"), ("_", "_"), ("[", '](a_b.md "x")'), ("~~", "~~")]
    marks = [
        "`haus|`".replace("|", ""),
        "<http://a.example>",
        "![haus](a.png)",
        "\\*",
        "&amp;",
        "<kbd>alt</kbd>",
    ]
    blocks = [
        "# {}",
        "{}\nalt haus",
        "> {}\n> geld",
        "- {}\n  - haus",
        "1. {}",
        "```\n{}\n```",
        "    {}",
    ]
    blocks += ["| a | b |\n|---|---|\n| {} | haus |", "<div>haus</div>", "{}\n==="]
    texts = (rng.choice(blocks).format(inline(rng, pairs, marks)) for _ in range(3))
    return "\n\n***\n\n".join(texts) + "\n"


def markdown_structure(text):
    return html_structure(
        MarkdownIt().enable(["table", "strikethrough"]).render(text).replace("del>", "s>")
    )


def random_xliff(rng):
    if rng.random() < 0.5:
        pairs = [('<g id="1">', "</g>"), ('<bpt id="2">&lt;b></bpt>', '<ept id="2">&lt;/b></ept>')]
        marks = ['<x id="3"/>', '<ph id="4">haus</ph>', "&amp;", "<![CDATA[a & b]]>"]
        unit = '<trans-unit id="a">\n <source>{}</source>{}<note>haus</note></trans-unit>'
        frame = '<xliff><file source-language="de" target-language="en">{}</file></xliff>'
    else:
        pairs = [('<pc id="1">', "</pc>"), ('<sc id="2"/>', '<ec startRef="2"/>')]
        marks = ['<ph id="3"/>', '<mrk id="4" translate="no">haus</mrk>', "&#252;"]
        unit = '<unit id="a"><segment>\n <source>{}</source>{}</segment></unit>'
        frame = '<xliff xmlns="urn:x" srcLang="de" trgLang="en"><file>{}</file></xliff>'
    targets = ["", "<target/>", "<target> </target>"]
    units = (unit.format(inline(rng, pairs, marks), rng.choice(targets)) for _ in range(3))
    return frame.format("<!-- haus -->".join(units))


def xliff_structure(text):
    """The file without its targets, once each is seen to have the codes of its source."""

    def codes(element):
        kept = element.text if element.tag.endswith(("ph", "pt", "mrk")) else ""
        return repr((element.attrib, kept, sorted((c.tag, codes(c)) for c in element)))

    for unit in ElementTree.fromstring(text).iterfind(".//*[{*}source]"):
        target = unit.find("{*}target")
        if target is not None and "".join(target.itertext()).strip():
            assert codes(target) == codes(unit.find("{*}source"))
    return re.sub(r"(?s)\s*(<target/>|<target>.*?</target>)", "", text)


def random_subtitles(rng, header="", mark=","):
    pairs = [("<i>", "</i>"), ('<font color="red">', "</font>"), ("<b>", "</b>")]
    cues = [
        f"{n}\n00:00:0{n}{mark}000 --> 00:00:0{n}{mark}900\n"
        + inline(rng, pairs, ["\nalt"])
        + "\n"
        + rng.choice(["", "- geld\n"])
        for n in range(1, 4)
    ]
    return header + "\n".join(cues)


def subtitle_structure(text):
    blocks = [block.strip().split("\n") for block in re.split(r"\r?\n\r?\n", text)]
    markup = r"</?\w[^<>]*>|-->" + ("" if text.startswith("WEBVTT") else r"|\{\\")
    return [(lines[:2], sorted(re.findall(markup, " ".join(lines[2:])))) for lines in blocks]


def random_po(rng):
    catalogue = polib.POFile(wrapwidth=30)
    catalogue.metadata = {"Content-Type": "text/plain; charset=UTF-8"}
    catalogue.metadata["Plural-Forms"] = "nplurals=3; plural=(n==1 ? 0 : n<5 ? 1 : 2);"
    for number in range(4):
        text = inline(
            rng, [("<b>", "</b>"), ('"', '"'), ("'", "'")], ["%s", "%d", "\n", "\t", "%%"]
        )
        text = rng.choice(["", "\n", "  "]) + text + rng.choice(["", "\n", ": "])
        plural = {"msgid_plural": text, "msgstr_plural": {0: "", 1: ""}}
        details = rng.choice([{}, plural, {"msgstr": text}, {"obsolete": True, "msgstr": text}])
        catalogue.append(
            polib.POEntry(
                msgid=text, msgctxt=str(number), comment="haus", flags=["c-format"], **details
            )
        )
    return str(catalogue)


def po_structure(text):
    text = re.sub(r"#, fuzzy\r?\n| fuzzy,", "", text)
    return re.sub(r'(?m)^msgstr.*\s*(^".*\s*)*', "", text), polib.pofile(text).metadata


def random_paragraphs(rng):
    return "\n\n".join(f"  {words(rng)} alt haus\n  {words(rng)}\t{words(rng)} " for _ in range(3))


VTT_HEADER = "WEBVTT\n\nNOTE haus\n\nSTYLE\n::cue { color: red }\n\n"
FORMATS = {
    "html": (random_html, html_structure),
    "markdown": (random_markdown, markdown_structure),
    "xliff": (random_xliff, xliff_structure),
    "srt": (random_subtitles, subtitle_structure),
    "vtt": (lambda rng: random_subtitles(rng, VTT_HEADER, "."), subtitle_structure),
    "po": (random_po, po_structure),
    "paragraphs": (random_paragraphs, lambda text: re.findall(r"\A *|\n\n *|\t| *\Z", text)),
}


def hostile(rng):
    def translate(text):
        found = text.upper().split()
        rng.shuffle(found)
        for sign in rng.choices(SIGNS, k=3):
            found.insert(rng.randint(0, len(found)), rng.choice([sign, f"{sign}A", f"A{sign}"]))
        return " ".join(found)

    return translate


def edited(translator, change):
    """The translator with `change` applied after its checks, as a hostile memory would be."""
    return translator.with_memory(lambda sources: [change(source) for source in sources])


@pytest.mark.parametrize("format_", FORMATS)
def test_the_structure_survives_any_translation(format_):
    generate, structure = FORMATS[format_]
    rng, phrases = random.Random(0), Translator(toy_system())
    translators = [phrases, translator_of(hostile(rng)), translator_of(str.upper)]
    if format_ not in ("po", "paragraphs"):
        translators.append(edited(phrases, hostile(rng)))
    n_changed = 0
    for number in range(60):
        text = generate(rng).replace("\n", rng.choice(["\n", "\r\n"]))
        found = translators[number % len(translators)].translate_document(text, format_)
        assert structure(found) == structure(text), (text, found)
        assert "\r" not in text or found.count("\r\n") == found.count("\n")
        n_changed += found != text
    assert n_changed > 50


@pytest.mark.parametrize("format_", ["html", "markdown", "srt", "vtt", "paragraphs"])
def test_a_document_is_unchanged_if_its_text_is(format_):
    rng, translator = random.Random(1), translator_of(str)
    for _ in range(30):
        text = "\ufeff" + FORMATS[format_][0](rng)
        assert translator.translate_document(text, format_) == text


@pytest.mark.parametrize("sign", SIGNS)
def test_signs_in_a_translation_are_read_back_as_text(sign):
    stored = f"{sign} a{sign}b {sign}c{sign} {sign}"
    translator = translator_of(str).with_memory({"haus": stored})

    def translated(text, format_):
        return translator.translate_document(text, format_)

    page = HTMLTree.parse(translated('<p title="haus">haus</p>', "html")).body.first_child
    assert page.text == page["title"] == stored
    for block in ("haus", "# haus", "- haus", "| haus |\n|-|"):
        rendered = (
            MarkdownIt().enable(["table", "strikethrough"]).render(translated(block, "markdown"))
        )
        assert HTMLTree.parse(rendered).body.text.strip() == stored
    unit = translated("<xliff><trans-unit><source>haus</source></trans-unit></xliff>", "xliff")
    assert ElementTree.fromstring(unit).findtext(".//target") == stored
    assert polib.pofile(translated('msgid "haus"\nmsgstr ""', "po"))[0].msgstr == stored
    cue = translated("WEBVTT\n\n00:01.000 --> 00:02.000\nhaus", "vtt").split("\n")[-1]
    assert html.unescape(cue) == stored
    assert "<" not in cue


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs msgfmt, from gettext")
def test_msgfmt_accepts_translated_catalogues_and_templates():
    rng, phrases = random.Random(2), Translator(toy_system())
    template = (SAMPLES / "app.po").read_text().replace("UTF-8", "CHARSET")
    template = template.replace("2; plural=(n != 1)", "INTEGER; plural=EXPRESSION")
    template += '\n#, c-format\nmsgid "\\033[1m% d percent\\a\\f"\nmsgstr ""\n'
    polish = translator_of(lambda text: text.replace("percent", "%"), ("en", "pl"))
    cases = [(polish, template)] + [
        (rng.choice([phrases, polish]), random_po(rng)) for _ in range(20)
    ]
    for translator, text in cases:
        found = translator.translate_document(text, "po")
        run = subprocess.run(
            ["msgfmt", "-c", "--use-fuzzy", "-o", "-", "-"],
            input=found.encode(),
            capture_output=True,
        )
        assert run.returncode == 0, (run.stderr, found)
        assert not polib.pofile(found).untranslated_entries()
    found = polish.translate_document(template, "po")
    assert 'msgstr[0] "%d file was deleted"\nmsgstr[1] "%d files were deleted"\nmsgstr[2]' in found
    assert found.endswith('msgstr "\\033[1m% d %%\\a\\f"\n')


@pytest.mark.parametrize(
    ("format_", "source", "expected"),
    [
        ("html", "<p>Ich habe <b>das Haus</b> gekauft.", "<p>I have bought <b>the house</b>."),
        ("html", '<html lang=de><img alt="das Haus">', '<html lang=en><img alt="the house">'),
        ("markdown", "> Ich habe *das\n> Haus* gekauft.", "> I have bought *the\n> house*."),
        ("markdown", "[Haus]\n\n[Haus]: a.md", "[House][Haus]\n\n[Haus]: a.md"),
        ("markdown", "---\ntitle: Haus\n---\n- [x] Haus", "---\ntitle: Haus\n---\n- [x] House"),
        ("paragraphs", " Ich habe das\n Haus gekauft.\n", " I have bought\n the house.\n"),
        (
            "xliff",
            '<xliff srcLang="de"><segment state="initial"><source>Haus</source></segment></xliff>',
            '<xliff srcLang="de" trgLang="en"><segment state="translated"><source>Haus</source>'
            "<target>House</target></segment></xliff>",
        ),
    ],
)
def test_markup_follows_its_words(format_, source, expected):
    assert Translator(toy_system()).translate_document(source, format_) == expected


@pytest.mark.parametrize("path", sorted(SAMPLES.iterdir()), ids=lambda path: path.name)
def test_the_samples_keep_their_structure(path):
    format_ = "paragraphs" if path.suffix == ".txt" else document_format(path.name)
    text, structure = path.read_text(), FORMATS[format_][1]
    found = Translator(toy_system()).translate_document(text, format_)
    assert found != text
    assert structure(found) == structure(text)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.docx", b"", "Word files cannot be translated"),
        ("a.yml.gz", b"", "YAML files cannot be translated"),
        ("a.po", b'msgid "a"\nmsgstr ""\nwhat\n', "a.po:3: this is not a valid PO file"),
        ("a.xlf", b"<xliff>\n<a></xliff>", "a.xlf:2: this is not valid XML"),
        ("a.xlf", b"<resources/>", "not XLIFF"),
        ("a.xlf", b'<!DOCTYPE x [<!ENTITY a "b">]><xliff/>', "declares an entity"),
        ("a.vtt", b"Haus", "starts with WEBVTT"),
        ("a.srt", b"Haus", "no line holds a timing"),
        ("a.html", b"<p>\n\xfc", "a.html:2: byte 0xFC"),
    ],
)
def test_other_and_damaged_files_are_refused_by_name(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=message):
        read_document(tmp_path / name, document_format(name))


def test_a_document_for_other_languages_is_refused():
    with pytest.raises(InputError, match="target language is fr, but the system's is en"):
        translator_of(str).translate_document('<xliff srcLang="de" trgLang="fr"/>', "xliff")
