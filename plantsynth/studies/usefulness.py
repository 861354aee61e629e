"""`study=usefulness`: the pairs of trainings, with synthetic data and without, behind a verdict."""

from pathlib import Path
from typing import Any

from plantsynth.common.errors import UserError, check_choice, check_count
from plantsynth.data.inventory import sort_out
from plantsynth.runs.inputs import flatten
from plantsynth.runs.overrides import key_of
from plantsynth.studies.plan import Plan
from plantsynth.studies.seedlings import count_splits

Settings = dict[str, Any]

SEEDS_FOR_ONE_FOLD = 5
TAUGHT_SHARE = 0.7  # of each batch, for samples that stand for many more photos than are labelled
# Each of these names a fold, or brings something that was made for one.
ONE_FOLD_KEYS = {"fold", "split", "data.synthetic", "data.fresh.checkpoint", "data.teacher", "init"}
UNTAUGHT = {"data.teacher": None, "data.unlabelled": None}
REAL_ONLY = {
    "data.synthetic": None,
    "data.fresh.soils": None,
    "data.fresh.checkpoint": None,
    "data.real_only": True,
}


def plan_usefulness(plan: Plan) -> None:
    if "model" not in plan.config:
        raise UserError("study=usefulness needs experiment=, such as root_segmenter or judge")
    if plan.config["budget"]["minutes"]:
        raise UserError("both arms must train for equal steps: give budget.steps, not minutes")
    study = UsefulnessStudy(plan)
    folds, count = study.folds(), plan.study["seeds"]
    if count is None:
        count = 1 if len(folds) > 1 else SEEDS_FOR_ONE_FOLD
    check_count("study.seeds", count)
    for fold in folds:
        for seed in range(plan.config["seed"], plan.config["seed"] + count):
            study.pair(fold, seed)
    if not study.is_seedlings:
        study.check_has_masks()


class UsefulnessStudy:
    """The command's experiment is the learner, which is scored, or the generator that feeds it.

    Args:
        plan: Collects the jobs.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan, self.data = plan, plan.config["data"]
        root = self.data["root"]
        self.roots = [Path(each) for each in (root if isinstance(root, list) else [root])]
        self.is_seedlings = "split" in plan.config
        self.fold_key = "split" if self.is_seedlings else "fold"
        named, self.generator = plan.config["labels"]["experiment"], plan.study["generator"]
        self.names_generator = "generator" in plan.config["model"]
        self.learner = named
        if self.names_generator:
            self._refuse("study.generator", f"experiment={named} is the generator")
            self.generator, self.learner = named, "judge" if self.is_seedlings else "unet"
        given = flatten(self.data)
        self.brings_data = "real_only" in given or any(
            given.get(key) for key in ("synthetic", "fresh.soils")
        )
        if self.brings_data:
            self._refuse("study.generator", "the experiment has its synthetic data already")
        elif self.is_seedlings:
            self.generator = self.generator or "seedling_flow"
        if self.brings_data or self.is_seedlings:
            self._refuse("soils", "no roots are laid on soil for this experiment")
        if self.generator:
            check_choice("study.generator", self.generator, plan.experiments)
        self.teacher = self._teacher()

    def _teacher(self) -> str | None:
        """The experiment that is trained as each pair's teacher."""
        if not self.is_seedlings or self.data.get("teacher"):
            self._refuse("study.teacher", "it is for seedlings that have no data.teacher")
            return None
        teacher = self.plan.study["teacher"]
        if teacher is None and self.data["unlabelled"]:
            teacher = "seedling_classifier"
        check_choice("study.teacher", teacher, (None, "seedling_classifier"))
        return teacher

    def check_has_masks(self) -> None:
        """Or else hours of training would end in nothing to score."""
        keys = self.data["images"], self.data["masks"]
        if not any(sort_out(root, *keys).mask_of for root in self.roots):
            raise UserError(
                f"a verdict needs labelled images, and none were found in {self.data['root']}; "
                "task=suggest picks crops to label"
            )

    def _refuse(self, key: str, reason: str) -> None:
        if flatten(self.plan.config)[key]:
            raise UserError(f"{key} has no use here: {reason}")

    def folds(self) -> list[Any]:
        """Those of the learner."""
        if not ONE_FOLD_KEYS & set(map(key_of, self.plan.command.overrides)):
            count = count_splits(self.data) if self.is_seedlings else self.data["folds"]
            return list(self.plan.folds("folds", count))
        self._refuse("study.folds", "the command is for one fold")
        fold = self.plan.config[self.fold_key]
        if fold is None:
            raise UserError("add split=, which is 5 for the samples of split 0's generator")
        if fold == "all" and not self.plan.config["test"]:
            raise UserError(f"{self.fold_key}=all leaves nothing to test on: add test=FOLDER")
        return [self._counterpart(fold) if self.names_generator else fold]

    def _counterpart(self, fold: int | str) -> int | str:
        """A generator and a classifier train on the same images in opposite splits."""
        if not self.is_seedlings or isinstance(fold, str):
            return fold
        if self.data["left_out"] != 0.5:
            raise UserError("study=usefulness needs data.left_out=0.5")
        return count_splits(self.data) - 1 - fold

    def pair(self, fold: int | str, seed: int) -> None:
        name = f"{self.fold_key}{fold}-seed{seed}"
        root = self.roots if len(self.roots) > 1 else self.roots[0]
        shared = {"data.root": root, self.fold_key: fold, "seed": seed}
        known = self.plan.defaults_of(self.learner)
        if self.is_seedlings:
            shared["data.grasses"] = self._learners("grasses")
        # A seedling classifier learns from unlabelled photos by itself, and does so in both arms.
        is_self_taught = self.is_seedlings and "data.teacher" not in known
        untaught = {} if is_self_taught else {k: v for k, v in UNTAUGHT.items() if k in known}
        taught = self._taught(name, shared)
        arms = {
            "real": {key: value for key, value in REAL_ONLY.items() if key in known} | untaught,
            "with-synthetic": {} if self.brings_data else self._synthetic(name, shared, taught),
        }
        if taught and not is_self_taught:
            arms["with-synthetic"] |= untaught | self._taught_share()
            arms["with-teacher"] = {"data.synthetic": None} | taught
        for arm, settings in arms.items():
            run = self.plan.add(f"{arm}/{name}", self.learner, shared | settings)
            if test := self.plan.config["test"]:
                scoring = {"checkpoint": run, "data.root": Path(test)}
                self.plan.add(f"tested/{arm}/{name}", "evaluate", scoring)

    def _taught_share(self) -> Settings:
        keys = map(key_of, self.plan.command.overrides)
        is_given = self.brings_data or any(key.endswith("data.synthetic_share") for key in keys)
        return {} if is_given else {"data.synthetic_share": TAUGHT_SHARE}

    def _learners(self, key: str) -> Any:
        """The value of one of the learner's data keys."""
        is_given = f"data.{key}" in map(key_of, self.plan.command.overrides)
        return self.data[key] if is_given else self.plan.defaults_of(self.learner)[f"data.{key}"]

    def _taught(self, name: str, shared: Settings) -> Settings:
        """Adds the job of a pair's teacher, and returns the key that uses it."""
        run = self.data.get("teacher")
        if (run or self.teacher) and self._has_epochs():
            raise UserError("a teacher's photos would lengthen an epoch: give budget.steps")
        if self.teacher:
            # The command's size is meant for the small networks.
            own = self.plan.defaults_of(self.teacher) | {"data.framing": self._learners("framing")}
            own |= flatten(self.plan.study["jobs"].get(self.teacher) or {})
            settings = shared | {key: own[key] for key in ("data.size", "data.framing")}
            run = self.plan.add(
                f"teacher/{name}", self.teacher, settings | {"data.synthetic": None}
            )
        return {"data.teacher": Path(run)} if run else {}

    def _has_epochs(self) -> bool:
        """Whether the learner's budget is in epochs."""
        budget = self.plan.defaults_of(self.learner) | flatten(self.plan.config["budget"], "given.")
        budget |= flatten(self.plan.study["jobs"].get(self.learner) or {})
        has_steps = budget["given.steps"] or budget["budget.steps"]
        is_default = budget["budget.default.epochs"] and not has_steps
        return bool(budget["given.epochs"] or budget["budget.epochs"] or is_default)

    def _synthetic(self, name: str, shared: Settings, taught: Settings) -> Settings:
        """Adds the jobs that make a pair's synthetic data, and returns the keys that use it."""
        generator = None
        if self.generator:
            fold = {self.fold_key: self._counterpart(shared[self.fold_key])}
            generator = self.plan.add(f"generator/{name}", self.generator, shared | fold | taught)
        if self.is_seedlings:
            source = {"checkpoint": generator, "per_class": self.plan.study["samples_per_class"]}
            return {"data.synthetic": self.plan.add(f"samples/{name}", "generate", source)}
        soils = Path(self.plan.config["soils"] or self.roots[0])
        return {"data.fresh.soils": soils, "data.fresh.checkpoint": generator}
