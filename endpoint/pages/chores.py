"""Work that outlasts a request, such as learning or training. Its page looks again until it is done."""

import threading
from collections.abc import Callable

from endpoint.failures import explain_failure
from ontology.errors import ConflictError

_WORTH_WAITING = 2  # seconds


class Chore:
    """Runs one piece of work at a time, and keeps how the last one ended."""

    def __init__(self) -> None:
        self._busy = threading.Lock()
        self.outcome: str | None = None
        self.problem: str | None = None

    @property
    def running(self) -> bool:
        return self._busy.locked()

    def start(self, work: Callable[[], str]) -> None:
        """Run work that gives a sentence about its outcome."""
        if not self._busy.acquire(blocking=False):
            raise ConflictError("The last such request is still being worked on. Try again when it has finished.")
        self.outcome = self.problem = None
        thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        thread.start()
        thread.join(_WORTH_WAITING)

    def _run(self, work: Callable[[], str]) -> None:
        try:
            self.outcome = work()
        except Exception as error:
            _, self.problem = explain_failure(error)
        finally:
            self._busy.release()
