import random
from importlib.util import find_spec

import pytest

from topoglot import Atlas

# These sentences are model-written. Each subject has words of its own, and the legal one says
# "unterrichten" where the others, like t5-small, say "informieren".
SUBJECTS = [
    [
        "Sie müssen die Kommission über diese Verordnung unterrichten.",
        "Die Mitgliedstaaten unterrichten die Kommission unverzüglich gemäß Artikel {}.",
        "Diese Verordnung tritt am Tag ihrer Veröffentlichung im Amtsblatt in Kraft.",
        "Die EU-Kommission erlässt die Richtlinie gemäß Artikel {} Absatz 1.",
    ],
    [
        "Den Teig mit Butter und Zucker {} Minuten rühren.",
        "Die Dose öffnen, die Zwiebeln schneiden und in heißem Öl anbraten.",
        "Wir müssen die Suppe mit Salz und Pfeffer würzen und den Koch informieren.",
    ],
    [
        "Der Stürmer schoss in der Minute {} das Tor.",
        "Die Spieler müssen den Trainer informieren, sagte der Verein.",
        "Nach dem Spiel feierten die Fans im Stadion den Sieg.",
    ],
]


@pytest.fixture(scope="session")
def extra():
    if not all(map(find_spec, ("torch", "transformers", "langcodes"))):
        pytest.skip("needs the neural extra")
    import torch

    torch.set_num_threads(1)  # For such small work, more threads only wait for each other.


@pytest.fixture(scope="session")
def atlas(tmp_path_factory):
    rng, texts = random.Random(0), []
    for lines in SUBJECTS:
        own = " ".join(lines).replace("{}", "").replace(".", "").split()
        words = own + ["".join(rng.choices("aeiklmnorstu", k=6)) for _ in range(100)]
        for number in range(20):
            size = 3 if lines is SUBJECTS[0] else 40  # Legal text is rare, as in a real crawl.
            filler = [" ".join(rng.choices(words, k=8)) + "." for _ in range(size)]
            texts.append("\n".join([*filler, *(line.format(number) for line in lines)]))
    folder = tmp_path_factory.mktemp("neural") / "atlas"
    Atlas.build(texts, lang="de", clusters=3, keep=["all"]).save(folder)
    return Atlas.load(folder)


@pytest.fixture(scope="session")
def t5(extra):
    """The name of a real model, which is downloaded once."""
    return "hf:google-t5/t5-small"
