"""Asking for experiments: their records come back, and the missing ones are trained."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from irdnet.data.folds import Entry, Partition, rotations
from irdnet.detectors.registry import lookup, resolve
from irdnet.errors import IrdnetError
from irdnet.features import normalize
from irdnet.features.pretrained import DEMO_ENCODER, PAPER_ENCODER, pin
from irdnet.files import home
from irdnet.study import manifest
from irdnet.study.corpus import Corpus
from irdnet.study.executors import Job, execute
from irdnet.study.grid import CHAPTERS, Experiment
from irdnet.study.spec import RunSpec
from irdnet.study.store import Record, Store

PROFILES = ("reference", "paper", "demo")
DEMO_SETTINGS = {
    **{"hidden": 12, "filters": 12, "capsule_width": 8, "intent_width": 8, "ner": "demo"},
    **{"learning_rate": 0.02, "batch_size": 48, "max_epochs": 8},
}


@dataclass(frozen=True)
class Result:
    """An experiment's records, by fold. It has none if it has not been run."""

    experiment: Experiment
    corpus: Corpus
    records: list[Record]

    def __bool__(self) -> bool:
        return bool(self.records)

    @cached_property
    def partitions(self) -> list[Partition]:
        return [self.corpus.partition(record.spec) for record in self.records]

    @property
    def tested(self) -> list[Entry]:
        return [entry for part in self.partitions for entry in part.test]


class Study:
    """Corpora, an encoder and a store of records. Empty arguments take the profile's defaults.

    ``data`` is one or more DATA, joined by commas. ``folds`` is how many rotations each experiment
    gets: by default as many as the committed records have, or one for other data.
    """

    def __init__(
        self,
        profile: str = "",
        data: str | Sequence[Corpus] = "",
        folds: int = 0,
        encoder: str = "",
        seed: int = 0,
        *,
        executor: str = "",
        store: Path | None = None,
        settings: dict[str, Any] | None = None,
    ) -> None:
        self.profile = profile or os.environ.get("IRDNET_PROFILE") or "reference"
        if self.profile not in PROFILES:
            raise IrdnetError(f"The profile is one of {PROFILES}, not {self.profile!r}.")
        if type(folds) is not int or folds < 0:
            raise IrdnetError(f"folds must be a whole number, not {folds!r}.")
        self.demo = self.profile == "demo"
        data = data or os.environ.get("IRDNET_DATA") or ("demo" if self.demo else "")
        self._chosen_data = bool(data)
        if isinstance(data, str):
            names = [data] if Path(data).is_file() else data.split(",")
            data = [corpus_of(name) for name in (names if data else manifest.BENCHMARKS)]
        self.corpora = {corpus.name: corpus for corpus in data}
        if len(self.corpora) < len(data):
            raise IrdnetError("Two of the data sets have the same file name. Rename one.")
        self.datasets = list(self.corpora)
        self.folds, self.seed, self.settings = folds, seed, settings or {}
        default = {"paper": PAPER_ENCODER, "demo": DEMO_ENCODER}.get(self.profile)
        self.encoder = encoder or default or manifest.encoder()
        self._chosen_encoder = self.demo or encoder not in ("", manifest.encoder())
        self.executor = executor or os.environ.get("IRDNET_EXECUTOR") or "local"
        self.may_train = not os.environ.get("IRDNET_NO_TRAINING")
        public = all(corpus.listing for corpus in self.corpora.values())
        self._as_committed = (
            public and self.encoder == manifest.encoder() and not (seed or self.demo)
        )
        usual = "results" if self._as_committed else f"runs/{self.profile}"
        self.store = Store(store or Path(os.environ.get("IRDNET_STORE") or home() / usual))
        self._coverage = manifest.read_json("coverage")
        self._pin = cache(pin)

    @property
    def whole_reference(self) -> bool:
        """Whether this is the study that ``results/`` and the README describe."""
        in_place = self.store.folder == home() / "results"
        return self._as_committed and in_place and not (self._chosen_data or self.folds)

    def corpus(self, name: str) -> Corpus:
        if name not in self.corpora:
            self.corpora[name] = corpus_of(name)
        return self.corpora[name]

    def experiments(self, chapter: str = "") -> list[Experiment]:
        """One chapter's experiments, or the whole book's."""
        if chapter and chapter not in CHAPTERS:
            raise IrdnetError(
                f"The chapters that train are {', '.join(CHAPTERS)}; not {chapter!r}."
            )
        return list(
            dict.fromkeys(
                experiment
                for name in ([chapter] if chapter else CHAPTERS)
                for data in (
                    ["pheme"] if name == "pheme" and not self._chosen_data else self.datasets
                )
                for experiment in CHAPTERS[name](data)
                if self.corpus(data).timed
                or (experiment.split != "time" and experiment.model != "timestamp")
            )
        )

    def spec(self, experiment: Experiment, fold: int) -> RunSpec:
        corpus, model = self.corpus(experiment.dataset), lookup(experiment.model)
        changes = experiment.changes | self.settings
        own = model.own_encoders and not self._chosen_encoder
        encoder = changes.pop("encoder", model.own_encoders[0] if own else self.encoder)
        run: dict[str, Any] = {"split": experiment.split, "fold": fold}
        for name, usual in (("seed", self.seed), ("fold_seed", 0), ("train_folds", 7)):
            run[name] = changes.pop(name, usual)
            if type(run[name]) is not int or not 0 <= run[name] < 2**31:
                raise IrdnetError(f"{name} must be a whole number from 0 to 2^31.")
        corpus.partition(run)  # a split that cannot be made fails before any download or training
        if self.demo:
            changes = {k: v for k, v in DEMO_SETTINGS.items() if k in model.settings} | changes
            if experiment.variant == "printed":
                changes["max_epochs"] = DEMO_SETTINGS["max_epochs"]
            encoder = self.encoder
        settings = resolve(experiment.model, changes)
        return RunSpec(
            data=corpus.fingerprint,
            **run,
            model=experiment.model,
            method=model.version,
            normalizer=normalize.VERSION,
            settings=settings,
            encoder=self._pin(str(encoder)) if model.encoder else None,
            rewrites=corpus.rewrites_fingerprint if settings.get("use_rewrites") else None,
        )

    def specs(self, experiment: Experiment) -> list[RunSpec]:
        corpus = self.corpus(experiment.dataset)
        folds = self.folds or (self._coverage.get(str(experiment), 0) if corpus.listing else 1)
        most = 1 if experiment.single_fold else rotations(corpus.entries, experiment.split)
        return [self.spec(experiment, fold) for fold in range(min(folds, most))]

    def missing(self, wanted: Iterable[tuple[Experiment, RunSpec]]) -> list[Job]:
        """Fold by fold, so that what has finished is always a complete, paired table."""
        jobs = {
            spec: Job(f"{e}/{spec.fold}", spec, self.corpus(e.dataset), self.store)
            for e, spec in wanted
            if spec not in self.store
        }
        return sorted(jobs.values(), key=lambda job: job.spec.fold)

    def train(self, jobs: list[Job]) -> None:
        if jobs and not self.may_train:
            raise IrdnetError(
                f"{len(jobs)} run(s) have no record, the first being {jobs[0].name} "
                f"({self.store.path(jobs[0].spec)}). Train them with: make runs"
            )
        execute(jobs, self.executor)

    def results(self, experiments: Iterable[Experiment]) -> dict[Experiment, Result]:
        wanted = {experiment: self.specs(experiment) for experiment in experiments}
        self.train(self.missing((e, spec) for e, specs in wanted.items() for spec in specs))
        return {
            e: Result(e, self.corpus(e.dataset), [self.store.read(spec) for spec in specs])
            for e, specs in wanted.items()
        }

    def chapter(self, name: str = "") -> dict[Experiment, Result]:
        return self.results(self.experiments(name))

    def one_run(self, name: str) -> Result:
        """The run named ``data/split/model/variant/fold``."""
        if not (parts := re.fullmatch(r"([^/]+)/([^/]+)/([^/]+)/(.+)/(\d+)", name)):
            raise IrdnetError(f"A run is named data/split/model/variant/fold, not {name!r}.")
        experiment = Experiment(*parts.groups()[:4])
        spec = self.spec(experiment, int(parts[5]))
        self.train(self.missing([(experiment, spec)]))
        return Result(experiment, self.corpus(experiment.dataset), [self.store.read(spec)])

    def note_coverage(self, experiments: Iterable[Experiment]) -> None:
        """Let the book show, from now on, the folds of these experiments that have records."""
        if not self._as_committed or self.store.folder != home() / "results":
            return
        coverage = manifest.read_json("coverage")
        for experiment in experiments:
            done = [spec in self.store for spec in self.specs(experiment)]
            if (folds := [*done, False].index(False)) > coverage.get(str(experiment), 0):
                coverage[str(experiment)] = folds
        manifest.write_json("coverage", coverage)


def corpus_of(data: str) -> Corpus:
    """A public corpus is known from the manifest, without reading its files."""
    return Corpus(data, listing=manifest.listing(data))
