"""What makes a model quick has to leave its results as they are."""

import subprocess
import sys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tcam import devices
from tcam.devices import Batching, best_device, gpu_fault, has_onednn, speed_up_linears
from tcam.errors import TcamError
from tcam.models.quantised import SIZES_KEPT, quantised_convolution, quantised_linear


@given(st.integers(1, 40), st.integers(1, 16), st.integers(1, 16))
def test_a_batch_shrinks_until_it_fits_and_loses_nothing(count, size, room):
    refusals = []

    def work(batch):
        if len(batch) > room:
            refusals.append(batch)
            raise torch.OutOfMemoryError
        return batch

    assert [item for batch in Batching(size).map(work, range(count)) for item in batch] == list(range(count))
    assert len(refusals) <= 4


def test_one_item_that_does_not_fit_is_an_error():
    def work(batch):
        raise torch.OutOfMemoryError

    with pytest.raises(torch.OutOfMemoryError):
        list(Batching(4).map(work, range(9)))


@given(st.lists(st.integers(0, 5), max_size=3), st.integers(1, 40), st.integers(1, 40), st.booleans())
@torch.inference_mode()
def test_a_quicker_linear_layer_gives_the_same_for_any_shape(batch, inputs, outputs, bias):
    torch.manual_seed(0)
    layer, values = torch.nn.Linear(inputs, outputs, bias), torch.randn(inputs, *batch).movedim(0, -1)
    expected = layer(values)
    speed_up_linears(layer, "cpu")
    torch.testing.assert_close(layer(values), expected)


def test_a_gpu_that_is_counted_but_fails_is_passed_over_unless_it_is_asked_for(monkeypatch, warnings):
    def fail(*_, **__):
        raise RuntimeError("no kernel image is available\nand more")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", fail)
    monkeypatch.setattr("tcam.devices.gpu_fault", gpu_fault.__wrapped__)
    assert (best_device("cpu"), warnings.getvalue()) == ("cpu", "")
    assert (best_device(), "no kernel image" in warnings.getvalue()) == ("cpu", True)
    with pytest.raises(TcamError, match=r"device=cuda, but .*no kernel image"):
        best_device("cuda")


def test_importing_tcam_keeps_pytorch_from_needing_a_compiler(monkeypatch):
    monkeypatch.delenv("TORCH_DISABLE_NATIVE_JIT")
    program = "import os, tcam; print(os.environ['TORCH_DISABLE_NATIVE_JIT'])"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "1\n"


@pytest.mark.parametrize(("disabled", "uses_triton"), [("1", False), ("0", True)])
def test_choosing_a_gpu_does_the_same_where_torch_was_imported_first(monkeypatch, disabled, uses_triton):
    native = pytest.importorskip("torch.backends.python_native")
    monkeypatch.setenv("TORCH_DISABLE_NATIVE_JIT", disabled)
    monkeypatch.setattr(devices, "gpu_fault", lambda: None)
    monkeypatch.setattr(devices, "_disable_native_jit", devices._disable_native_jit.__wrapped__)
    monkeypatch.setattr(native.triton, "enabled", True)
    assert (best_device(), native.triton.enabled) == ("cuda", uses_triton)


x86_only = pytest.mark.skipif(not has_onednn("cpu"), reason="8 bits are used only on x86")


@x86_only
@given(st.integers(0, 99), st.floats(0, 1e4))
def test_in_8_bits_one_large_token_costs_the_others_nothing(seed, size):
    torch.manual_seed(seed)
    values, weight, bias = torch.randn(2, 5, 64), torch.randn(32, 64), torch.randn(32)
    values[0, 0] *= size
    exact = values @ weight.T
    errors = (quantised_linear(weight, bias)(values) - bias - exact).norm(dim=2)
    assert (errors < 0.03 * exact.norm(dim=2) + 1e-4).all()


@x86_only
def test_a_convolution_in_8_bits_takes_more_sizes_than_it_keeps_weights_for():
    torch.manual_seed(0)
    layer = quantised_convolution(weight := torch.randn(128, 64, 1, 1), bias := torch.zeros(128), 1, 0)
    for side in 2 * [3**power for power in range(SIZES_KEPT + 1)]:
        values = torch.rand(1, 64, side, 7).to(memory_format=torch.channels_last)
        exact = torch.conv2d(values, weight, bias)
        assert (layer(values) - exact).norm() < 0.03 * exact.norm()


@x86_only
@given(st.sampled_from([1, 3]), st.sampled_from([1, 2]), st.floats(0, 1e4))
def test_a_convolution_in_8_bits_does_not_overflow_where_all_is_at_its_largest(side, stride, size):
    values, weight = (
        torch.full((1, 16, 9, 7), size).to(memory_format=torch.channels_last),
        torch.ones(8, 16, side, side),
    )
    found = quantised_convolution(weight, bias := torch.arange(8.0), stride, side // 2)(values)
    torch.testing.assert_close(found, torch.conv2d(values, weight, bias, stride, side // 2), rtol=1e-3, atol=1e-3)
