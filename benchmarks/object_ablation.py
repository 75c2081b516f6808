"""The Self-Prediction paper's ablation and sweeps, in fine-tuning the encoder on the `maize` plants."""

from sweep import sweep

import fewpoint

EPOCHS = 5  # of the default 15
VARIANTS = {
    "none": {"variant": "none"},
    "Ins-SP": {"variant": "instance"},
    "Sem-SP": {"variant": "semantic"},
    "joint": {},
    "one direction": {"both_directions": False},
    "random groups": {"balanced": False},
    **{f"weight {value}": {"weight": value} for value in (0.2, 1.4, 3.2)},
    **{f"groups {value}": {"groups": value} for value in (2, 4, 16)},
    **{f"alpha {value}": {"alpha": value} for value in (0.2, 0.5, 0.9)},
}


def run(data, seed, name):
    model = fewpoint.train(
        data / "maize/train",
        label_field="classification",
        instance_field="instance",
        seed=seed,
        epochs=EPOCHS,
        self_prediction=fewpoint.SelfPrediction(**VARIANTS[name]),
    )
    plants = sorted(data.glob("maize/test/*.laz"))
    scores = fewpoint.evaluate([model.predict(plant) for plant in plants], plants)
    return {name: scores[name] for name in ("mIoU", "mCov", "mPrec", "mRec")}


if __name__ == "__main__":
    sweep(__doc__, [(name,) for name in VARIANTS], run)
