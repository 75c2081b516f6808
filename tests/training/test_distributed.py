import torch
from torchrun import torchrun
from training import one_step


def test_two_processes_give_one_processs_result_with_unequal_or_no_labels(tmp_path):
    torchrun(one_step.__file__, tmp_path)
    alone = one_step.all_cases()
    assert [bool(gradient.norm() > 0.01) for gradient in alone[0]] == [True, True, False]
    for rank in (0, 1):
        torch.testing.assert_close(torch.load(tmp_path / f"{rank}.pt"), alone, atol=1e-5, rtol=1e-4)
