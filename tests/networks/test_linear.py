import numpy as np
import pytest
import torch

from fewpoint.networks.linear import linear


@pytest.mark.parametrize("rows", [5, 2048, 3001])
@pytest.mark.parametrize(("inputs", "outputs"), [(1, 1), (79, 64)])
@pytest.mark.parametrize("biased", [True, False])
def test_predictions_equal_a_float64_product(rows, inputs, outputs, biased):
    rng = np.random.default_rng(0)
    table, weight, bias = (
        rng.standard_normal(shape, np.float32) for shape in [(rows, 90), (outputs, inputs), outputs]
    )
    some = table[:, 3 : 3 + inputs]
    with torch.inference_mode():
        found = linear(
            torch.from_numpy(some), torch.from_numpy(weight), torch.from_numpy(bias) if biased else None
        )
    assert found.is_contiguous()
    np.testing.assert_allclose(found, some.astype(float) @ weight.T + bias * biased, atol=1e-4)
