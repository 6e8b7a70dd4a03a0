import signal
import threading
from contextlib import suppress

import psutil

from tests.api.test_build import TEXTS, write_crawl
from tests.waiting import is_alive, wait_until
from topoglot.atlas.pipeline import maps as map_steps


class RankKiller(threading.Thread):
    """Notes the ranks that this process starts, and kills one in the second block of epochs."""

    def __init__(self):
        super().__init__(daemon=True)
        self.launches, self.killed, self.stop = {}, None, threading.Event()

    def run(self):
        while not self.stop.wait(0.02):
            for launcher in psutil.Process().children():
                with suppress(psutil.Error):
                    if "topoglot_worker.rank" in launcher.cmdline():
                        self.watch(launcher)

    def watch(self, launcher):
        family = launcher.children(recursive=True)
        self.launches.setdefault(launcher, set()).update(family)
        if len(self.launches) == 2 and not self.killed:
            training = [p for p in family if any("dense.bin" in m.path for m in p.memory_maps())]
            if len(training) == 2:
                self.killed = training[1]
                self.killed.send_signal(signal.SIGKILL)


def test_a_killed_rank_costs_one_block_and_leaves_no_process(topoglot, tmp_path, monkeypatch):
    build = "build", write_crawl(tmp_path / "crawl.jsonl", TEXTS), "--epochs", 400
    assert topoglot(*build, "--out", tmp_path / "alone").code == 0

    monkeypatch.setattr(map_steps, "_BLOCK_SECONDS", 2.2)  # Two blocks.
    killer = RankKiller()
    killer.start()
    failed = topoglot(*build, "--ranks", 2, "--out", tmp_path / "ranks")
    assert failed.code == 1 and killer.killed and "the MPI ranks ended" in failed.err
    family = set(killer.launches).union(*killer.launches.values())
    wait_until(lambda: not any(is_alive(process.pid) for process in family), timeout_s=10)

    assert topoglot(*build, "--ranks", 2, "--out", tmp_path / "ranks").code == 0
    killer.stop.set()
    killer.join()
    assert len(killer.launches) == 3
    maps = [(tmp_path / name / "map.bin").read_bytes() for name in ("alone", "ranks")]
    assert maps[0] == maps[1]
