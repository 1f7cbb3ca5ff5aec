"""One run's settings, and the worker processes that its jobs run in."""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context


@dataclass(frozen=True)
class Bench:
    quick: bool
    workers: int

    def run(self, jobs, fresh=False, alone=False):
        """The results of a dictionary of jobs, each a function and its arguments, under the same keys.

        With `fresh`, each job has a new process. With `alone`, each has the machine to itself.
        """
        workers, reuse = 1 if alone else self.workers, 1 if fresh else None
        with ProcessPoolExecutor(workers, get_context("spawn"), max_tasks_per_child=reuse) as pool:
            futures = {key: pool.submit(*job) for key, job in jobs.items()}
            return {key: future.result() for key, future in futures.items()}
