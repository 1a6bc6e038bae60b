import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

PACKAGES = ("endpoint", "kg", "extractors", "reasoning", "queries", "ontology")


@pytest.mark.slow
def test_the_wheel_runs_the_demo_outside_the_checkout(tmp_path):
    root, unpacked = Path(__file__).parent.parent, tmp_path / "unpacked"
    subprocess.run([sys.executable, "-m", "build", "--wheel", "-o", tmp_path, root], check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(unpacked)
    from_wheel = f"assert all(__import__(name).__file__.startswith({str(unpacked)!r}) for name in {PACKAGES})"
    demo = subprocess.run(
        [sys.executable, "-c", f"{from_wheel}; from endpoint.cli import main; main(['demo'])"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(unpacked)},
        capture_output=True,
        text=True,
    )
    assert demo.returncode == 0, demo.stderr
    assert "40 added" in demo.stdout + demo.stderr
    assert all(f"q{number}. " in demo.stdout for number in range(1, 8))
