"""Finds tags, placeholders and code, which come through a translation unchanged."""

import re
from collections import Counter
from collections.abc import Iterator

from topoglot.translate.engine import Kind, Span

# Every repetition is bounded or anchored at the start of a word, so that the time is linear.
_TAG = r"""</?[^\W\d_]
    (?:[^<>\s]{0,200} | [^<>\n]{0,1000}/ | [^<>\n=]{0,200}=[^<>\n]{0,1000}) >"""
_PRINTF = r"""[-+\#0'_^:]{0,3} (?:\*(?:\d+\$)?|\d+)? (?:\.(?:\*(?:\d+\$)?|\d*))?
    (?:<PRI\w+> | (?:hh|ll|I64|[hlLqjzZtEO])? [a-zA-Z@]) (?:[a-z]{1,2}\b)?"""
_PLACEHOLDERS = (
    r"%%(?:\([\w:-]{1,40}\))? | %[<>] | %\{[^{}\n]{0,80}\}",
    r"%[A-Z_]{3,40}\b(?:%(?!\w))? | %[A-Za-z_]\w{2,40}%(?![\w%.*-])",  # %PATH%
    r"%(?:\d+\$|\([^()\n]{1,80}\))" + _PRINTF,  # %1$s and %(count)d
    r"%L?\d{1,2}(?![\w$*]|\.[\d*a-z])",  # %1
    r"\{\{\{?[^{}\n]{0,200}\}\}\}? | \{%[^{}\n]{0,200}%\}",  # {{user}}
    r"[$\#]?\{(?:[^{}\s]|\{\w{0,40}\}|(?<=[,:])[ ]){1,100}\}",  # {name} and ${total}
    r"\$\([\w ]{1,80}\) | \$[A-Za-z_]\w*\$? | @[A-Z_]{2,40}@",  # $HOME
)
_ARGUMENT = rf"(?:(?<!\d)|(?!%[a-zäöü]{{2}})) %{_PRINTF} | \{{\}}"  # %s, but not 5%ig
_SYMBOLS = (
    r"<!--.{0,1000}?--> | <[?!][^<>\n]{1,1000}> | &\#?\w{1,32};",  # Comments and entities
    r"\\(?:[nrt](?=[A-Z])|\w+|[^\w\s%{$<])?",  # Escapes
    r"\x1b\[[\d;]*[A-Za-z] | [\x01-\x08\x0e-\x1b]",  # Control characters
    r"`[^`'\n]{1,200}` | (?<!\S)\"\"(?![\w\"]) | --> | -> | => | && | \|\|+",
    r"(?<![\w+])\+[ ]?\d{1,3}[ (-][\d ()/-]{6,20}\d\b",  # Telephone numbers
    r"(?<![\w)-])--?(?=%[a-z.\d(]|\$?\{)",  # The dashes of `--%s`
    r"(?<!\w)--[A-Za-z0-9][\w-]{0,80}(?![\w=\[-])",  # A long option, after whatever sign
)
_PATH = r"[\w.*?~@+%$/\\{}-]*(?<![.?])"
_COMMANDS = """apt apt-get awk bash cat cd chmod chown cp curl docker dpkg find gcc git grep kill ln
    ls make mkdir mount mv npm pip python python3 rm rsync scp sed sh ssh sudo tar wget"""
# This is a command between quotation marks: it starts with a program's name, or has an option.
_QUOTED_COMMAND = r"""(?<=['"`‘“„»])
    (?=(?:git|sudo|apt|dpkg|pip)[ ][a-z]|[a-z][a-z-]{0,30}[ ]--?[a-z])
    [a-z][\w =./-]{0,80} (?=['"`’”“«])"""
_WORDS = (
    r"""(?:[a-zA-Z][\w+.-]{1,20}://|www\.|mailto:)
        (?:[^\s<>"„“”«»()\ufffc]|\([^\s()]{0,80}\))+ (?<![.,;:!?'’\]}])""",
    r"\w[\w.+-]{0,63}@\w[\w.-]*\w | \d\d?:\d\d:\d\d[.,]\d+",  # E-mail addresses and time codes
    rf"(?:{'|'.join(_COMMANDS.split())}) (?=[ ](?:--?\w|[.~]{{0,2}}/\w))",
    # This is an option, but not the second half of `Ein- und -ausgang`, nor a line of dialogue.
    r"""(?!(?<=und[ ]|der[ ]|zw\.[ ])-[a-zäöü]{4}) (?!-\d{2}|-\d[.,]\d|^-[A-Z][a-zäöüß])
        (?:--|(?<![)\]}%\ufffc])-) [A-Za-z0-9?\#][\w-]{0,80}
        (?:\[(?:=[^\]\s%]{1,80}|[A-Z]{1,20})\] | =<[^<>\n]{1,80}>
        | =[^\s,;'"`’”“«»()\[\]%]{1,200}(?<![.:]))?""",
    r"(?:\.{0,2}/|~/|[A-Za-z]:\\|\\\\|\*\.)[\w.*$%{]" + _PATH,
    r"(?:git|dpkg|apt)-[a-z][a-z-]*\b",
    r"\.[a-z][\w./-]*(?<!\.)",  # .gitignore
    rf"[\w*][\w*+/\\.-]{{0,200}}\.[a-z][a-z0-9]{{1,11}}\b(?![.-]?\w)(?:/{_PATH})?",  # docs/a.md
    r"\w+(?:(?:::|\.)\w+)*\(\) | (?=_*[^\W_])[^\W_]*_\w*(?:[.-]\w+)*",  # open() and file_name
    r"[a-z]{2,}[A-Z][a-zA-Z0-9]*\b | [A-Za-z]+[0-9][A-Za-z0-9]*\b(?![.,]\d)",  # getValue and H1N1
    r"[^\W\d²³]{0,20}[²³¹⁰⁴-⁹₀-₉¼-¾⅐-⅞]\w*",  # m² and CO₂
)
_LITERAL = re.compile(
    rf"""(?=[<%{{$\#@]) (?: (?P<tag>{_TAG}) | (?P<placeholder>{"|".join(_PLACEHOLDERS)})
        | (?P<argument>{_ARGUMENT}) )
    | (?P<code> (?![\w ]) (?:{"|".join(_SYMBOLS)}) | {_QUOTED_COMMAND}
        | (?<![\w.@+/\\-]) (?![A-ZÄÖÜ]?[a-zäöüß]+,?[ ][^\W_]) (?:{"|".join(_WORDS)})
        )""",
    re.VERBOSE,
)
_MAY_HOLD_ONE = re.compile(
    r"[^\w\s,.!?()\"„“]|[_\d²³¹⁰-₉¼-¾⅐-⅞]|\.\w|[a-z][A-Z]|\(\)|[\"„“][a-z\"]"
)
_OPENS_PLACEHOLDER = re.compile("[<%{$#@]|--")
_CAPITALS = re.compile(r"(?<![\w-])[A-Z]{2,}\b")
_TAG_NAME = re.compile(r"</?([^\s/>]+)")
_LAYOUT_TAGS = frozenset("a b br code dd div dt em hr i img li ol p span strong td tr u ul".split())  # noqa: SIM905
_JOINTS = frozenset(["", " ", ", ", *":=/-.,|@"])  # Spans with only this between them become one.
_ENCLOSURES = {
    **{pair: pair for pair in ("''", '""', "`'", "()", "[]", "<>")},
    **dict.fromkeys(("„“", "“”", "»«", "«»"), '""'),
    **dict.fromkeys(("‘’", "‚‘"), "''"),
}
_LONGEST_GROUP = 300
_RANK: list[Kind] = ["code", "placeholder", "argument"]


def find_literals(text: str) -> list[Span]:
    """Return a span for each tag, each placeholder and each piece of code."""
    if not _MAY_HOLD_ONE.search(text):
        return []
    found = list(_LITERAL.finditer(text))
    closed = {_name(m[0]) for m in found if m.lastgroup == "tag" and m[0].startswith("</")}
    spans = []
    for match in found:
        kind = match.lastgroup
        if kind == "tag":
            # A lone `<file>` stands for a word, as in the usage of a command.
            is_markup = _name(match[0]) in closed or _name(match[0]) in _LAYOUT_TAGS
            kind = "markup" if is_markup or match[0].endswith("/>") or "=" in match[0] else "code"
        spans.append(Span(*match.span(), kind, (match[0],)))  # type: ignore[arg-type]
    return spans


def placeholders_in(text: str) -> Counter[str]:
    """Count the placeholders, options and tags, of which a translation must have the same."""
    if not _OPENS_PLACEHOLDER.search(text):
        return Counter()
    return Counter(
        span.targets[0]
        for span in find_literals(text)
        if span.kind != "code" or re.match(r"--\w", span.targets[0])
    )


def find_metavariables(text: str, literals: list[Span]) -> list[Span]:
    """Return the words in capitals that an option names, as `FILE` after `--out=FILE`."""
    options = [span.targets[0] for span in literals if span.targets[0].startswith("-")]
    names = set(_CAPITALS.findall(" ".join(options)))
    found = _CAPITALS.finditer(text) if names else ()
    return [Span(*match.span(), "code", (match[0],)) for match in found if match[0] in names]


def grouped(text: str, spans: list[Span]) -> Iterator[Span]:
    """Join neighbours such as `-a, --all`, and take in the marks around `'%s'` and `(%d)`."""
    held: Span | None = None
    for span, following in zip(spans, [*spans[1:], None], strict=False):
        if span.kind in _RANK:
            is_near = held and span.stop - held.start < _LONGEST_GROUP
            if held and is_near and held.kind in _RANK and text[held.stop : span.start] in _JOINTS:
                kind = max(held.kind, span.kind, key=_RANK.index)
                span, held = (
                    Span(held.start, span.stop, kind, (text[held.start : span.stop],)),
                    None,
                )
            marks = text[span.start - 1 : span.start] + text[span.stop : span.stop + 1]
            is_free = (not held or held.stop < span.start) and (
                not following or span.stop < following.start
            )
            if is_free and marks in _ENCLOSURES:
                target = span.targets[0].join(_ENCLOSURES[marks])
                span = Span(span.start - 1, span.stop + 1, span.kind, (target,))
        if held:
            yield held
        held = span
    if held:
        yield held


def _name(tag: str) -> str:
    return _TAG_NAME.findall(tag)[0].lower()
