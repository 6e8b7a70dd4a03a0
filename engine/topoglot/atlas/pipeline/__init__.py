"""The planners and tasks that make and use atlases. See `topoglot.planning` for how they run.

    build ──┐
            ├─▶ reading ─▶ repeats ─▶ domains ─▶ models ─▶ assembly
    update ─┘

`Atlas.build` and `topoglot build` run the same planner. Planning loads no compiled code, so tasks
import what they compute with inside their bodies.
"""
