"""What an export job is asked to do."""

from typing import Self

from pydantic import model_validator

from topoglot.errors import InputError
from topoglot.lm.preparation.tokenizer import parse_alphabet
from topoglot.lm.settings import MAX_ORDER
from topoglot.options import option, option_like
from topoglot.planning import File, Model
from topoglot_tasks.lm.spec import Alphabet, Preparation
from topoglot_tasks.spec import Spec, atlas_argument, size_option


class ExportSpec(Spec):
    kind = "export"
    planner = "topoglot_tasks.export.plan:plan_export"
    produces = "export"

    atlas: Model = atlas_argument()
    sample: list[File] = option(
        list, "Write the one mixture that fits this text.", "SAMPLE", flag="--for"
    )
    cluster: list[int] = option(list, "Write only these clusters' models.", "ID")
    size_bytes: int | None = size_option("Prune each file to this size uncompressed, as in 50M.")
    compress: bool = option(False, "Write .arpa.gz.")
    spoken: bool = option_like(Preparation, "spoken", False)
    alphabet: Alphabet | None = option_like(Preparation, "alphabet", None)
    order: int | None = option(
        None, "The order of spoken models. By default it is the atlas's.", limits=(1, MAX_ORDER)
    )

    @model_validator(mode="after")
    def _asks_for_one_thing(self) -> Self:
        if self.sample and self.cluster:
            raise InputError("--for and --cluster both choose the models", "give one of them")
        if self.alphabet:
            parse_alphabet(self.alphabet)
        elif self.order and not self.spoken:
            cause = "only spoken models are estimated again, so the others have the atlas's order"
            raise InputError(cause, "add --spoken, or leave out --order")
        return self
