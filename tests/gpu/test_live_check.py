"""--check on live CUDA runs."""

import pytest
import test_check_cuda


class TestCheck(test_check_cuda.TestCheck):
    @pytest.fixture
    def scenario(self, live):
        return live


def test_pytorch_raises_nothing(live):
    run = live("training.py", None, ["--check"], keep_as="training_checked")
    assert not run.alarms and run.report["check"]["commands"] > 0
