"""A loader inside PyTorch's own DataLoader, which `make` installs beside the other test tools."""

import importlib.util
import sys
import sysconfig
from pathlib import Path

import pytest

import support

PACKAGES = Path(
    sys.prefix, f"tools/pytorch/lib/python{sysconfig.get_python_version()}/site-packages"
)

TRAINING = """
import sys

sys.path.append(sys.argv[2])
import torch  # First: it may need a newer C++ library than the one that pyarrow would load.

import warnings
import numpy as np
import skipstone as ss
from torch.utils.data import DataLoader


def tensors(batch):
    return {name: torch.tensor(array) for name, array in ss.to_numpy(batch).items()}


def keys(batches):
    return [batch["k"].tolist() for batch in batches]


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "This DataLoader will create")  # More workers than cores.
    x = np.random.default_rng(0).normal(size=(500, 4)).astype("float32")
    lake = ss.Lake(f"ducklake:sqlite:{sys.argv[1]}/lake.db", create=True)
    table = lake.create_table("t", {"k": np.arange(500), "x": x, "y": x @ np.float32([1, 2, 3, 4])})

    def expected(epoch, **options):
        plain = table.loader(batch_size=32, **options)
        plain.set_epoch(epoch)
        return keys(map(ss.to_numpy, plain))

    def batches_of(loader, **options):
        return DataLoader(loader, batch_size=None, collate_fn=tensors, **options)

    model = torch.nn.Linear(4, 1)
    loader = table.loader(batch_size=32)
    batches = batches_of(loader, num_workers=2, persistent_workers=True)
    for epoch in range(3):
        loader.set_epoch(epoch)
        seen = list(batches)
        assert keys(seen) == expected(epoch) and len(batches) == 16
        for batch in seen:
            torch.nn.functional.mse_loss(model(batch["x"])[:, 0], batch["y"]).backward()
            with torch.no_grad():
                for weights in model.parameters():
                    weights -= 0.2 * weights.grad
                    weights.grad = None
    assert torch.allclose(model.weight, torch.tensor([[1.0, 2, 3, 4]]), atol=0.01)

    try:
        sys.exit(f"it cannot know its place, but gave {loader.state_dict()}")
    except ss.ArgumentError as error:
        assert "batches_done=n" in str(error)
    loader.load_state_dict(loader.state_dict(batches_done=5))
    assert loader.state_dict()["batches_done"] == 5
    assert keys(batches) == keys(batches_of(loader, num_workers=3)) == expected(2)[5:]

    half = table.loader(batch_size=32, rank=1, world_size=2)
    assert keys(batches_of(half)) == expected(0, rank=1, world_size=2)
    spawned = batches_of(
        half, num_workers=1, persistent_workers=True, multiprocessing_context="spawn"
    )
    for epoch in range(2):
        half.set_epoch(epoch)
        assert keys(spawned) == expected(epoch, rank=1, world_size=2)
"""


def test_training_with_workers(tmp_path):
    if not PACKAGES.exists() and not importlib.util.find_spec("torch"):
        pytest.skip("PyTorch is not installed; run: make tools-test")
    (tmp_path / "train.py").write_text(TRAINING)
    support.run_python(
        "import runpy, sys; del sys.argv[0]; runpy.run_path(sys.argv[0], run_name='__main__')",
        tmp_path / "train.py",
        tmp_path,
        PACKAGES,
    )


def test_the_package_does_not_import_torch(tmp_path):
    support.run_python(
        """
        import sys
        sys.path.append(sys.argv[2])
        import skipstone as ss
        lake = ss.Lake(f"ducklake:sqlite:{sys.argv[1]}/lake.db", create=True)
        assert len(list(lake.create_table("t", {"k": [1]}).loader())) == 1
        assert "torch" not in sys.modules
        """,
        tmp_path,
        PACKAGES,
    )
