import pytest

from topoglot.text import Tokenizer
from topoglot.text.casing import Recaser

TEXT = [
    *["We like the European Union and I said so ."] * 2,
    *["A trade union is in Berlin ."] * 3,
]


@pytest.mark.parametrize(
    ("words", "source", "expected"),
    [
        ("the european union is a trade union", "Die", "The European Union is a trade union"),
        ("so i said . we like berlin", "So", "So I said . We like Berlin"),
        ("the müller and nato", "der Müller und NATO", "the Müller and NATO"),
        ("trade union", "GROSSE GEWERKSCHAFT", "TRADE UNION"),
        ("a trade union is a union", "Die Trade Union, eine Union", "A Trade Union is a union"),
        ('i said : " we like', "Ich sagte: „Wir", 'I said : " We like'),
        ('i said : " we like', "Ich sagte: „wir", 'I said : " we like'),
        ("iPhone is in", "Das iPhone", "iPhone is in"),
        ("www.a.example is in", "Auf www.a.example", "www.a.example is in"),
        ("", "", ""),
    ],
)
def test_case_follows_habit_and_the_source(words, source, expected):
    recaser = Recaser.train(Tokenizer(lowercase=False).encode(TEXT))
    recaser = Recaser.from_arrays(recaser.to_arrays())
    assert recaser.recase_lines([words.split()], [source]) == [expected.split()]


def test_a_recaser_of_no_text_copies_the_source():
    recaser = Recaser.train(Tokenizer(lowercase=False).encode([""]))
    assert recaser.recase_lines([["in", "bonn"]], ["In Bonn"]) == [["In", "Bonn"]]
