"""Record how many MPI ranks a worker's allocation has."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("workers", sa.Column("ranks", sa.Integer))
