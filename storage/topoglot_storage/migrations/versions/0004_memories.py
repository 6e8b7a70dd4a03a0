"""Keep named translation memories, to which clients add corrected pairs."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    names = ("name", "source_language", "target_language", "digest", "source", "target")
    op.create_table(
        "memory_pairs",
        *(sa.Column(name, sa.Text(), nullable=False) for name in names),
        sa.PrimaryKeyConstraint(*names[:4]),
    )
