import pytest
import torch

from fewpoint.networks.rowwise import CPU_ROWS, rowwise


@pytest.mark.parametrize("rows", [0, 3, CPU_ROWS, CPU_ROWS + 1, 3 * CPU_ROWS - 7])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_parts_give_what_the_whole_gives(rows, dtype):
    table = torch.arange(3 * rows, dtype=dtype).view(rows, 3)
    with torch.inference_mode():
        assert torch.equal(rowwise(lambda part: table[part, 1:] * 2, table), table[:, 1:] * 2)


def test_gradients_reach_every_row():
    table = torch.ones(2 * CPU_ROWS, 2, requires_grad=True)
    rowwise(lambda part: table[part] * 3, table).sum().backward()
    assert (table.grad == 3).all()
