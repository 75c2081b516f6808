from dataclasses import fields, is_dataclass

import pytest

from fewpoint.core.errors import FewpointError
from fewpoint.recipes.overrides import as_text, settings_of
from fewpoint.recipes.recipe import RECIPES, find_recipe

PUBLISHED = {
    "aadnet-s3dis": "voxel=0.04 points=24000 radius=0.1 lr=0.01 final_lr=1e-05 clip=10 batch=8 passes=30 "
    "label_smoothing=0.2 epochs=100 loss=mde-at lads=true weight_decay=0.0001 inputs=channels,height",
    "aadnet-scannet": "voxel=0.02 points=64000 radius=0.05 lr=0.001 milestones=0.7,0.9 factor=0.1 batch=16 "
    "passes=6 label_smoothing=0 decay=steps inputs=xyz,channels,height",
    "aadnet-semantickitti": "voxel=0.06 points=64000 radius=0.4 inputs=height passes=1 label_rate=0.1%",
    "self-prediction-s3dis": "block=1 stride=0.5 points=4096 groups=8 weight=0.8 alpha=0.99 optimiser=sgd "
    "lr=0.01 batch=8 epochs=100 factor=0.5 milestones=0.2,0.4,0.6,0.8 backbone=pointnet++",
    "self-prediction-shapenet": "points=2048 groups=4 optimiser=adam lr=0.001 batch=16 epochs=200 factor=0.5",
}


@pytest.mark.parametrize("name", RECIPES)
def test_recipes_hold_the_published_settings(name):
    assert (
        RECIPES[name].override(**dict(pair.split("=") for pair in PUBLISHED[name].split())) == RECIPES[name]
    )


@pytest.mark.parametrize("recipe", RECIPES.values(), ids=RECIPES)
def test_every_setting_has_its_own_name_and_can_be_given_as_text(recipe):
    def count(value):
        return sum(count(getattr(value, field.name)) for field in fields(value)) if is_dataclass(value) else 1

    assert len(settings_of(recipe)) == count(recipe)
    assert recipe.override(**{name: as_text(value) for name, value in settings_of(recipe).items()}) == recipe


def test_overrides_reach_nested_values():
    recipe = RECIPES["self-prediction-s3dis"].override(variant="none", clip="5", width=16, label_rate="0.01%")
    assert (recipe.method.self_prediction.variant, recipe.method.optimisation.clip) == ("none", 5)
    assert (recipe.method.architecture.width, recipe.labels.label_rate) == (16, 0.0001)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"epoch": 3}, "no setting 'epoch'. Did you mean epochs"),
        ({"alpha": 0.5}, "no setting 'alpha'"),
        ({"epochs": 2.5}, "whole number"),
        ({"epochs": 0}, "above 0"),
        ({"lr": "nan"}, "a number"),
        ({"lads": "maybe"}, "true or false"),
        ({"backbone": "resnet"}, "one of pointnet"),
        ({"label_rate": 10}, "at most 100%"),
        ({"label_rate": "1%", "label_count": 5}, "Give one"),
        ({"milestones": "70,90"}, "shares of the run"),
        ({"block": 1}, "voxel"),
    ],
)
def test_a_wrong_setting_is_an_error(settings, message):
    with pytest.raises(FewpointError, match=message):
        RECIPES["aadnet-s3dis"].override(**settings)


def test_a_biased_pattern_is_refused_where_every_label_would_be_kept():
    with pytest.raises(FewpointError, match="needs --label-rate"):
        RECIPES["self-prediction-s3dis"].override(pattern="clustered")


def test_an_unknown_recipe_lists_the_known_ones():
    with pytest.raises(FewpointError, match="aadnet-scannet"):
        find_recipe("aadnet")
