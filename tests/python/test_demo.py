import re
import subprocess
import sys
from pathlib import Path

import pytest

DEMO = Path(__file__).parents[2] / "examples/fashion_mnist/demo.py"

# What train.py reports for the committed model, in PyTorch.
ACCURACY = 92.12


@pytest.mark.parametrize(("precision", "slack"), [("fp32", 0.02), ("fp16", 0.1)])
def test_the_demo_is_as_accurate_as_pytorch(device, precision, slack):
    command = [sys.executable, DEMO, "--device", device, "--precision", precision]
    printed = subprocess.check_output(command, text=True)
    accuracy = re.search(r"accuracy +([\d.]+)% of 10,000", printed)[1]
    assert float(accuracy) == pytest.approx(ACCURACY, abs=slack)
    assert re.search(r"latency +[\d.]+ ms", printed)
