"""Footer readers as Ray actors."""

import random
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import ray
from ray.exceptions import ActorUnschedulableError, ObjectLostError, RayActorError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from .. import errors
from ._workers import WorkerStorage, cluster_cpus, own_errors
from .footers import FooterPool, FooterReader

# One to work on, and one to hide the round trip.
_REQUESTS_PER_READER = 2
_MOST_ATTEMPTS = 5


class _FooterActor:
    def __init__(self, instructions: bytes, pool: FooterPool, storage: WorkerStorage) -> None:
        self._arguments = instructions, pool, storage
        self._reader: FooterReader | None = None

    def read(self, request: bytes) -> Iterator[bytes]:
        # An error in the constructor would look like the death of the actor.
        if self._reader is None:
            instructions, pool, storage = self._arguments
            self._reader = FooterReader(instructions, pool, storage.options())
        yield from self._reader.read(request)


# They wait on I/O, and must start even when read tasks hold every CPU.
_Actor: Any = ray.remote(num_cpus=0)(_FooterActor)


@dataclass(eq=False)
class _Call:
    request: bytes
    attempt: int
    results: Any


class ActorReaders:
    """Starts an actor when a request finds none idle, and replaces those that die."""

    def __init__(self, pool: FooterPool, storage: WorkerStorage) -> None:
        self.pool = pool
        self._storage = storage
        self._instructions = b""
        self._size = 0
        self._turn = random.randrange(2**30)  # So that plans do not all start at one node.
        self._calls: dict[Any, deque[_Call]] = {}  # By actor, oldest first.

    def open(self, instructions: bytes, wanted: int) -> int:
        self.close()
        self._instructions = instructions
        self._size = min(wanted, cluster_cpus())
        return self._size

    def has_room(self) -> bool:
        return sum(map(len, self._calls.values())) < _REQUESTS_PER_READER * self._size

    def send(self, request: bytes, attempt: int = 1) -> None:
        if len(self._calls) < self._size and all(self._calls.values()):
            self._calls[self._start_actor()] = deque()
        actor = min(self._calls, key=lambda each: len(self._calls[each]))
        self._calls[actor].append(_Call(request, attempt, actor.read.remote(request)))

    def receive(self) -> bytes | None:
        busy: Any = {calls[0].results: actor for actor, calls in self._calls.items() if calls}
        if not busy:
            return None
        results: Any = ray.wait(list(busy), fetch_local=False)[0][0]
        actor = busy[results]
        # It goes to the back, so that no actor's results wait behind a faster one's.
        calls = self._calls[actor] = self._calls.pop(actor)
        try:
            with own_errors():
                if (ref := next(results, None)) is not None:
                    result: bytes = ray.get(ref)
                    return result
            calls.popleft()
        except (RayActorError, ActorUnschedulableError, ObjectLostError) as error:
            self._replace(actor, error)
        return None

    def _start_actor(self) -> Any:
        """On each working node in turn. For these, Ray heeds neither SPREAD nor a soft affinity."""
        alive = [node for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
        working = [node for node in alive if node["Resources"].get("CPU")] or alive
        self._turn += 1
        node = sorted(node["NodeID"] for node in working)[self._turn % len(working)]
        there = NodeAffinitySchedulingStrategy(node, soft=False)
        placed = _Actor.options(scheduling_strategy=there)
        return placed.remote(self._instructions, self.pool, self._storage)

    def _replace(self, actor: Any, cause: Exception) -> None:
        ray.kill(actor)
        errors.log("a footer reader was lost, and others read its files")
        for call in self._calls.pop(actor):
            if call.attempt == _MOST_ATTEMPTS:
                raise errors.Error(
                    f"cannot plan the scan: {_MOST_ATTEMPTS} footer readers in turn were lost"
                ) from cause
            self.send(call.request, call.attempt + 1)

    def close(self) -> None:
        while self._calls:
            ray.kill(self._calls.popitem()[0])
