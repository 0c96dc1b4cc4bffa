"""Simulated raters, all at once, through a real server on loopback that is killed and restarted half-way.

    python -m benchmarks.raters [--raters 50] [--pause 1]

Checks that every acknowledged vote is stored exactly once, and times the votes. The study is made in a temporary
folder and deleted at the end. Set AFS_DATABASE_URL to run it on PostgreSQL.
"""

import argparse
import asyncio
import os
import random
import secrets
import ssl
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import httpx
import numpy as np
import sqlalchemy as sa

from afs.study.create import create_study
from afs.study.design import trial_count
from afs.study.scales import SCALES
from afs.study.store import digest, raters, votes
from afs.study.studies import Study
from tests.study.rig import Server, generated_comparison


class Crowd:
    def __init__(self, server: Server, study: Study, count: int, pause: float) -> None:
        self.server = server
        self.study = study
        self.count = count
        self.pause = pause
        self.expected = count * trial_count(study.design.tests_per_sitting())
        self.acknowledged: dict[tuple[str, int], dict[str, int]] = {}
        self.seconds: list[float] = []  # of each vote's request that was answered
        self.resent = 0
        self.half_way = asyncio.Event()
        self._tls = ssl.create_default_context()  # unused on loopback, but slow for each client to make

    async def run(self) -> None:
        async with asyncio.timeout(900), asyncio.TaskGroup() as tasks:
            tasks.create_task(self._crash())
            for _ in range(self.count):
                tasks.create_task(self._rater())

    async def _crash(self) -> None:
        await self.half_way.wait()
        self.server.kill()
        await asyncio.to_thread(self.server.start)

    async def _send(self, client: httpx.AsyncClient, step: str, **values: object) -> dict:
        """Send until there is a reply, as the page does."""
        while True:
            began = time.perf_counter()
            try:
                reply = (await client.post(**self.server.request(str(id(client)), step, **values))).json()
            except httpx.TransportError:
                reply = {"retry": True}
            if "error" in reply:
                raise RuntimeError(reply["error"])
            if "retry" not in reply:
                if step == "cast":
                    self.seconds.append(time.perf_counter() - began)
                return reply
            self.resent += 1
            await asyncio.sleep(random.uniform(1, 3))

    async def _rater(self) -> None:
        token = secrets.token_hex(16)
        async with httpx.AsyncClient(timeout=60, trust_env=False, verify=self._tls) as client:
            view = await self._send(client, "join", study_id=self.study.id, token=token, agreed=True)
            while view["stage"] == "trial":
                position = view["answered"]
                await self._send(client, "picture", token=token, position=position, role="result")
                await asyncio.sleep(random.uniform(0, 2 * self.pause))
                scores = {scale: random.randint(0, 5) for scale in SCALES}
                vote = {"position": position, "scores": scores}
                clicks = 2 if random.random() < 0.1 else 1
                view, *_ = await asyncio.gather(
                    *(self._send(client, "cast", token=token, vote=vote) for _ in range(clicks))
                )
                if view["saved"]:
                    self.acknowledged[digest(token), position] = scores
                if len(self.acknowledged) >= self.expected // 2:
                    self.half_way.set()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--raters", type=int, default=50)
    parser.add_argument("--pause", type=float, default=1, help="mean seconds before a vote; people take about 25")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"AFS_HOME": scratch, "AFS_STUDIES": f"{scratch}/studies"}
        scenes = [generated_comparison(Path(scratch) / name) for name in "abc"]
        study, _ = create_study(scenes, consent=True, title="Simulated raters")
        try:
            with Server() as server:
                crowd = Crowd(server, study, args.raters, args.pause)
                asyncio.run(crowd.run())
            with study.store.transaction() as db:
                query = sa.select(raters.c.token_hash, votes.c.position, votes.c.scores).join(votes)
                rows = db.execute(query.where(raters.c.study == study.id)).all()
        finally:
            study.delete()

    copies = Counter((rater, position) for rater, position, _ in rows)
    stored = {(rater, position): scores for rater, position, scores in rows}
    lost = sum(stored.get(vote) != scores for vote, scores in crowd.acknowledged.items())
    doubled = sum(count > 1 for count in copies.values())
    median, p95 = np.percentile(crowd.seconds, [50, 95]) * 1000
    print(f"{args.raters} raters on {study.store.engine.dialect.name}; {crowd.resent} requests sent again")
    print(f"votes: {len(crowd.acknowledged)} acknowledged, {len(rows)} stored, {lost} lost, {doubled} doubled")
    print(f"time of a vote: median {median:.0f} ms, 95th percentile {p95:.0f} ms")
    return int(bool(lost or doubled) or not len(rows) == len(crowd.acknowledged) == crowd.expected)


if __name__ == "__main__":
    sys.exit(main())
