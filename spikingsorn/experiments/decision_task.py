"""The decision task: learn some words, then name the word from a mixture of their cues."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import spikingsorn as ss
from spikingsorn import analysis
from spikingsorn.analysis.choices import as_prior
from spikingsorn.errors import InputError, whole_number
from spikingsorn.stimuli.cues import gap_range, mixed_cues, spell_cued_words


@dataclass(frozen=True)
class Trials:
    """What a network did in some trials.

    states: letters × units. They are spike counts where a letter lasts several steps.
    onsets: the row of each trial's cue.
    word: the number of the word that each trial went on as.
    mixtures: trials × words, the driven units of each cue.
    """

    states: np.ndarray
    onsets: np.ndarray
    word: np.ndarray
    mixtures: np.ndarray


@dataclass(frozen=True)
class DecisionTask:
    """Any number of `words`, whose first letters are the cues, for binary or spiking networks.

    Time is counted in letters, each of which is shown for `hold` steps. The choice is read
    `decision` letters after the cue, and `gap` blanks (a number, or the least and the most) follow
    each word. What is drawn at random depends on the network's seed and step count alone, so a
    control that is treated alike sees the same trials. `progress` is as in `Network.run`.
    """

    words: Sequence[Any]
    decision: int
    gap: int | tuple[int, int] = 0
    hold: int = 1
    progress: bool | None = None

    def __post_init__(self) -> None:
        least_gap, _ = gap_range(self.gap)
        shortest = min(map(len, spell_cued_words(self.words))) + least_gap
        decision = whole_number(self.decision, "the decision's place in a trial", 0, shortest - 1)
        object.__setattr__(self, "decision", decision)
        object.__setattr__(self, "hold", whole_number(self.hold, "the steps to hold a letter", 1))

    @property
    def alphabet(self) -> list[str]:
        """The letters that a network needs pools for."""
        return sorted({letter for word in spell_cued_words(self.words) for letter in word})

    def train(
        self, net: ss.Network, prior: ArrayLike, letters: int, freeze: Iterable[str] = ()
    ) -> None:
        """Show the words, with the relative frequencies `prior`, and record nothing."""
        stimulus = self._draw_words(net, prior, letters).hold(self.hold)
        net.run(stimulus, record=[], freeze=freeze, progress=self.progress)

    def observe(
        self, net: ss.Network, prior: ArrayLike, letters: int, freeze: Iterable[str] = ()
    ) -> Trials:
        """Show the words as `train` does, and return the whole ones as `fit_readout`'s trials."""
        words = self._draw_words(net, prior, letters)
        onsets = np.flatnonzero(words.position == 0)[:-1]
        word = words.word[onsets]
        pure = self._pool_size(net) * np.eye(len(self.words), dtype=int)
        return Trials(self._states(net, words, freeze), onsets, word, pure[word])

    def fit_readout(
        self, trials: Trials, balanced: bool = True, ridge: float = 1
    ) -> analysis.Readout:
        """Fit an output for each word.

        It is to be 1 at that word's decision, and 0 at all other letters of the words. A `balanced`
        readout sees equally many of each word. Any other learns the prior by itself, whatever the
        network knows.
        """
        numbers = np.arange(len(self.words))
        for missing in np.setdiff1d(numbers, trials.word):
            raise InputError(
                f"the word {self.words[missing]!r} is in none of the readout's trials; "
                "show more letters"
            )
        kept = analysis.balanced(trials.word) if balanced else slice(None)
        positions = np.arange(max(min(map(len, self.words)), self.decision + 1))
        targets = (trials.word[kept, None, None] == numbers) & (positions == self.decision)[:, None]
        rows = (trials.onsets[kept, None] + positions).ravel()
        targets = targets.reshape(len(rows), -1)
        return analysis.fit_readout(trials.states[rows], targets, ridge=ridge, bias=False)

    def test(
        self,
        net: ss.Network,
        mixtures: ArrayLike,
        repeats: int,
        freeze: Iterable[str] = (),
        fillers: int = 0,
        prior: ArrayLike | None = None,
    ) -> Trials:
        """Show each of `mixtures` (see `stimuli.mixed_cues`) `repeats` times, in random order.

        `fillers` ordinary words, drawn by `prior`, may precede each trial. They keep the input's
        statistics close to those of training.
        """
        rng = np.random.default_rng([net.seed, net.step_count])
        words, fillers = len(self.words), whole_number(fillers, "the number of fillers")
        if np.ndim(mixtures) != 2 or np.shape(mixtures)[1] != words:
            raise InputError(
                f"the mixtures must be rows of {words} numbers, not of shape {np.shape(mixtures)}"
            )
        if (prior is None) != (fillers == 0):
            raise InputError("`fillers` and their `prior` must be given together")
        tested = rng.permutation(np.repeat(mixtures, whole_number(repeats, "repeats", 1), axis=0))
        stream = tested[:, None]
        if prior is not None:
            ordinary = rng.multinomial(1, as_prior(prior, words), (len(tested), fillers))
            stream = np.concatenate([self._pool_size(net) * ordinary, stream], axis=1)
        cues = mixed_cues(net, self.words, stream.reshape(-1, words), self.gap, rng)
        probes = slice(fillers, None, fillers + 1)
        states = self._states(net, cues.stimulus, freeze)
        return Trials(states, cues.onsets[probes], cues.word[probes], tested)

    def choose(self, readout: analysis.Readout, trials: Trials) -> np.ndarray:
        """Return the number of the word whose output is largest at each trial's decision."""
        return readout(trials.states[trials.onsets + self.decision]).argmax(axis=1)

    def _draw_words(self, net: ss.Network, prior: ArrayLike, letters: int) -> ss.stimuli.Stimulus:
        spelled = map(tuple, spell_cued_words(self.words))
        odds = dict(zip(spelled, as_prior(prior, len(self.words)), strict=True))
        seed = np.random.default_rng([net.seed, net.step_count]).integers(2**62)
        return ss.stimuli.words(odds, whole_number(letters, "letters"), int(seed), self.gap)

    def _pool_size(self, net: ss.Network) -> int:
        return net.model.parameters["pool_size"]

    def _states(
        self, net: ss.Network, stimulus: ss.stimuli.Stimulus, freeze: Iterable[str]
    ) -> np.ndarray:
        if not len(stimulus):
            raise InputError("there are no letters to observe")
        first_step = net.step_count
        recording = net.run(stimulus.hold(self.hold), freeze=freeze, progress=self.progress)
        population = net.model.input_population
        if self.hold == 1 and population.binary:
            return recording[f"{population.name}.x"]
        times, units = recording.spike_times(population.name)
        steps = np.rint(times / net.dt) - first_step
        size, stop = population.size, len(stimulus) * self.hold
        return analysis.bin_spikes(steps, units, self.hold, size=size, stop=stop, counts=True)
