"""How things stand, in words."""

from fewpoint.ui.labeller.workspace import Workspace
from fewpoint.ui.wording import counted


def saved(work: Workspace) -> str:
    if not work.ready:
        return ""
    sizes = [len(row.points) for row in work.revision.labelling]
    clicks, painted = sizes.count(1), sum(sizes) - sizes.count(1)
    if not sizes:
        return f"No labels yet. They will be saved in {work.files.clicks.name}."
    held = counted(clicks, "click") + f" and {counted(painted, 'painted point')}" * bool(painted)
    return f"{held} saved in {work.files.clicks.name}."


def prediction(work: Workspace) -> tuple[str, str]:
    """The state of what is on the screen, as "busy", "failed" or "done", and a sentence about it."""
    learner, points = work.learner, work.points
    if not work.ready:
        share = points.read_so_far / points.scan.count
        return "busy", f"Reading the scan, {share:.0%}…" if share < 1 else "Reading the labels…"
    if learner.failure:
        return "failed", learner.failure
    if doing := [text for kind, text in work.busy.items() if kind != "export"]:
        return "busy", f"{doing[0]}… {learner.progress}".strip()
    if learner.reached != learner.goal:
        if "export" in work.busy:
            return "busy", "The colours are out of date until the export ends."
        usual = "Learning" if learner.guesses.version and work.revision.can_learn else "Classifying"
        return "busy", f"{learner.progress or usual}…"
    if work.revision.can_learn:
        return "done", "The prediction is up to date."
    return (
        "done",
        f"Showing the classes of {work.files.start.name}."
        if work.files.start
        else "Showing the built-in classes.",
    )


def export(work: Workspace) -> tuple[str, str]:
    """The state of the export, as "none", "busy", "stale" or "done", and a sentence about it."""
    if "export" in work.busy:
        return "busy", f"Exporting… {work.learner.progress}".strip()
    if work.exported is None:
        return "none", ""
    if work.exported != work.revision.model_inputs:
        return "stale", "The export is out of date."
    return "done", f"Exported {work.files.result.name}."


def prompt(work: Workspace) -> str:
    """What to do next."""
    revision = work.revision
    if not work.ready or work.review.kind:
        return ""
    if revision.mends and not (revision.can_learn or work.instance):
        return "Pick or add a class, and click where the model is wrong."
    if work.chosen is None:
        return "Keep this prediction and correct it, or pick or add a class and click its points."
    name = revision.with_id(work.chosen).name
    if work.instance:
        waits = (
            "" if revision.can_learn or revision.mends else " Objects appear once a second class has labels."
        )
        return f"Click or paint one {name} to mark it as an object. O starts the next, Esc stops.{waits}"
    if not revision.can_learn:
        return (
            f"Click a few points of {name}, then of each other class. Learning starts with the second class."
        )
    if not revision.mends and work.chosen not in [each.id for each in revision.codes.values()]:
        return f"Click a few points of {name}. It is not predicted until it has one."
    return ""
