"""Every baseline on CUDA, against itself on the CPU."""

import pytest
import torch
from support import means

import permanence

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")
BALLS = ("stove", "supervised", "vrnn", "sqair", "ddpae")


@pytest.mark.parametrize(
    ("model", "suite"),
    [
        *((model, "orbit") for model in ("rssm", "ssm", "stove", "scene_ccn")),
        *((model, "billiards") for model in BALLS),
        ("stove", "avoidance"),
    ],
)
def test_a_run_resumes_on_a_gpu_and_its_weights_score_alike_on_both(model, suite, tmp_path):
    for steps in (3, 6):
        options = {"preset": "tiny", "steps": steps, "overrides": ["optimiser=soap"]}
        permanence.train(model, tmp_path, suite=suite, device="cuda", **options)
    scores = [
        means(permanence.evaluate(model, weights=tmp_path, suite=suite, split="val", episodes=4, device=device)[model])
        for device in ("cuda", "cpu")
    ]
    error = next(name for name in ("psnr", "pixel_error", "position_error") if name in scores[1])
    assert scores[0][error] == pytest.approx(scores[1][error], rel=0.02)


@pytest.mark.parametrize("model", ["rssm", "ssm", "scene_ccn"])
def test_shipped_weights_score_alike_on_both(model):
    results = [permanence.evaluate(model, split="val", episodes=6, device=device)[model] for device in ("cuda", "cpu")]
    assert means(results[0])["permanence"] == pytest.approx(means(results[1])["permanence"], abs=0.02)
