"""What an export job is asked to do."""

from typing import Self

from pydantic import Field, model_validator

from topoglot.errors import InputError
from topoglot.lm.preparation.tokenizer import parse_alphabet
from topoglot.lm.settings import MAX_ORDER
from topoglot_tasks.inputs import File, Model
from topoglot_tasks.spec import Spec


class ExportSpec(Spec):
    kind = "export"
    planner = "topoglot_tasks.export.plan:plan_export"
    produces = "export"

    atlas: Model
    sample: list[File] = Field(default_factory=list)
    cluster: list[int] = Field(default_factory=list)  # By default all, and the total model.
    size_bytes: int | None = Field(default=None, ge=1, le=2**56)  # Of each file, uncompressed.
    compress: bool = False
    spoken: bool = False
    alphabet: str | None = Field(default=None, max_length=100_000)  # Implies `spoken`.
    order: int | None = Field(default=None, ge=1, le=MAX_ORDER)  # Of spoken models.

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
