"""Runs each build step that the scheduler requests, in its own temporary folder."""

from collections.abc import Callable

from actors.candidate_builder import construction, gates, probes, reproduction, survey
from actors.candidate_builder.build_context import BuildContext, step_folder
from actors.candidate_builder.memo import Memo
from actors.candidate_builder.model import ModelClient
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
            context = BuildContext(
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
                    return survey.survey(context, step, model)
                case Reproduce():
                    return reproduction.reproduce(context, step, writer, model)
                case Construct():
                    return construction.construct(context, step, writer)
                case Judge():
                    return gates.judge(context, step, model)
                case Stack():
                    return probes.stack(context, step)
                case Probe():
                    return probes.probe(context, step, model)
