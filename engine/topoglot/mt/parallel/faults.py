"""The faults of one corpus: records that cannot be read, and pairs that have slipped."""

from dataclasses import dataclass, field

from topoglot.errors import InputError
from topoglot.mt.parallel.bitext import Bitext
from topoglot.mt.parallel.shifts import Shift, find_shifts
from topoglot.text.parallel.faults import MAX_NAMED, refuse, skip_warning

_MAX_SHIFTED_SHARE = 0.1


@dataclass
class Faults:
    name: str  # Messages call the corpus so.
    unit: str  # Its pairs are counted as a "line" or a "pair".
    skip_bad: bool
    n_malformed: int = 0
    warnings: list[str] = field(default_factory=list)

    def reject(self, error: InputError) -> None:
        """Refuse a record that cannot be read, or note that it is skipped."""
        if not self.skip_bad:
            refuse(error)
        self.n_malformed += 1
        if self.n_malformed <= MAX_NAMED:
            self.warnings.append(skip_warning(error, self.name))

    def shifts(self, text: Bitext, *, may_refuse: bool) -> list[Shift]:
        """Find and note the shifted runs. If they are much of the corpus, it may be refused."""
        found = find_shifts(text.lengths)
        causes = [self._describe(shift) for shift in found[:MAX_NAMED]]
        n_shifted = sum(shift.stop - shift.start for shift in found)
        if may_refuse and not self.skip_bad and n_shifted > _MAX_SHIFTED_SHARE * len(text):
            fix = "look there for a line that is missing or split in two"
            fix += ", or leave out the shifted pairs with --skip-bad"
            raise InputError(causes[0], fix, self.name)
        self.warnings += [f"{self.name}: {cause}" for cause in causes]
        return found

    def _describe(self, shift: Shift) -> str:
        size, way = abs(shift.offset), "later" if shift.offset > 0 else "earlier"
        return (
            f"the two sides are shifted from about {self.unit} {shift.start + 1} to {shift.stop}: "
            f"each translation stands {size} {self.unit}{'s' * (size > 1)} {way} than its source"
        )
