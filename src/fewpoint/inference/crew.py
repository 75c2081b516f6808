"""Where whole jobs run, each of which reads files, has their tiles predicted, and writes."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, TypeVar

from fewpoint.core.errors import FewpointError
from fewpoint.inference.workers import MOST_TILES, Workers

T = TypeVar("T")
R = TypeVar("R")

Start = Callable[[int], AbstractContextManager[Workers]]
"""Gives workers for about so many tiles."""


@dataclass(frozen=True)
class Crew:
    """Runs `slots` jobs at a time. A job that predicts is given `start`.

    Attributes:
        submit: Sets a job going, and returns what waits for its result.
    """

    submit: Callable[[Callable[[], Any]], Callable[[], Any]]
    slots: int
    start: Start

    def attempt(self, job: Callable[[], R]) -> Callable[[], R | FewpointError]:
        """As `submit`, but an error for the user is a result too."""
        return partial(_caught, self.submit(job))

    def each(self, job: Callable[[T], R], items: Iterable[T]) -> Iterator[R | FewpointError]:
        """In order. Only a few are queued at a time, so that other jobs can get in between."""
        waiting: deque[Callable[[], R | FewpointError]] = deque()
        for item in items:
            waiting.append(self.attempt(partial(job, item)))
            if len(waiting) > 2 * self.slots:
                yield waiting.popleft()()
        while waiting:
            yield waiting.popleft()()


class Hire(Protocol):
    def __call__(self, jobs: int, *, movable: bool = True) -> AbstractContextManager[Crew]:
        """A crew for so many jobs. Those that are not `movable` share this process's memory."""


@contextmanager
def threads(start: Start, jobs: int, *, movable: bool = True) -> Iterator[Crew]:
    """Jobs in this process, where one reads or writes while the tiles of another are predicted."""
    if jobs <= 1:
        yield Crew(lambda job: job, 1, start)
        return
    with start(jobs) as workers:
        pool = ThreadPoolExecutor(slots := min(workers.slots, MOST_TILES))
        try:
            yield Crew(lambda job: pool.submit(job).result, slots, lambda _: nullcontext(workers))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _caught(wait: Callable[[], R]) -> R | FewpointError:
    try:
        return wait()
    except FewpointError as error:
        return error.with_traceback(None)
