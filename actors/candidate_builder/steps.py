"""Runs each build step that the scheduler requests, in its own temporary folder."""

from collections.abc import Callable

from actors.candidate_builder import construction, gates, probes, reproduction, survey
from actors.candidate_builder.memo import Memo
from actors.candidate_builder.model import ModelClient
from actors.candidate_builder.workshop import Workshop, step_folder
from launcher.home import Home
from launcher.loop_settings import ImproveSettings
from protocol.building import Construct, Judge, Probe, Reproduce, Stack, Step, Survey
from protocol.cancel import Cancel


class Builder:
    def __init__(
        self,
        home: Home,
        settings: ImproveSettings,
        model_for: Callable[[Cancel, bool], ModelClient],
    ) -> None:
        """`model_for(cancel, True)` returns the builder's model, and with False the assistant's."""
        self._home = home
        self._settings = settings
        self._model_for = model_for
        self._memo = Memo(home.baselines)

    def take(self, step: Step, cancel: Cancel, tell: Callable[[str], None]) -> object:
        writer, model = self._model_for(cancel, True), self._model_for(cancel, False)
        with step_folder(self._home) as folder:
            shop = Workshop(
                self._home,
                folder,
                self._memo,
                self._settings,
                step.repository,
                step.base,
                cancel,
                tell,
            )
            match step:
                case Survey():
                    return survey.survey(shop, step, model)
                case Reproduce():
                    return reproduction.reproduce(shop, step, writer, model)
                case Construct():
                    return construction.construct(shop, step, writer)
                case Judge():
                    return gates.judge(shop, step, model)
                case Stack():
                    return probes.stack(shop, step)
                case Probe():
                    return probes.probe(shop, step, model)
