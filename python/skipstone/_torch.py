"""What a loader needs of PyTorch's DataLoader. Nothing here imports PyTorch."""

import json
import sys
from typing import Any

_STATE_BYTES = 1024


def _data_module() -> Any:
    return sys.modules.get("torch.utils.data")


def register(cls: type) -> bool:
    """Makes DataLoader take `cls` for an IterableDataset. False if PyTorch is not loaded."""
    dataset = getattr(_data_module(), "IterableDataset", None)
    if hasattr(dataset, "register"):
        dataset.register(cls)  # type: ignore[union-attr]
    return dataset is not None


def worker() -> tuple[int, int] | None:
    """In a worker of a DataLoader: its number, and how many there are."""
    data = _data_module()
    info = data and data.get_worker_info()
    return (info.id, info.num_workers) if info else None


def can_have_workers() -> bool:
    """A worker cannot, and worker() does not know of it at once."""
    import multiprocessing

    return not multiprocessing.current_process().daemon


class Notice:
    """A state in shared memory, since persistent workers get their copy of a loader only once."""

    def __init__(self) -> None:
        from multiprocessing import sharedctypes

        self._text: Any = sharedctypes.RawArray("c", _STATE_BYTES)
        self._seen = 0
        self.workers_read: Any = sharedctypes.RawValue("b")  # Set by them, when they start a pass.

    def post(self, state: dict[str, Any]) -> None:
        self._seen += 1
        self._text.value = json.dumps([self._seen, state]).encode()

    def news(self) -> dict[str, Any] | None:
        """What has been posted since this copy was made, or last asked."""
        number, state = json.loads(self._text.value or "[0, null]")
        is_new, self._seen = number != self._seen, number
        return state if is_new else None

    def if_spawning(self) -> "Notice | None":
        """Shared memory can be pickled only for a process that is being started."""
        from multiprocessing import context

        return self if context.get_spawning_popen() else None
