"""Every finding about learning fails when the network, like its control, learns nothing."""

import pytest

from spikingsorn import experiments
from spikingsorn.experiments import Options

NO_STDP = {"eta_stdp": 0}
UNHEARD = {"training_seconds": 1}
# The networks, the parameters that stop the learning, and the findings that are not about it.
WITHOUT_LEARNING = {
    "counting": (5, NO_STDP | {"eta_ip": 0, "size": 200, "n": [8, 14]}, []),
    "representation": (5, NO_STDP, []),
    "occluder": (3, NO_STDP | {"plastic_steps": [0, 50_000]}, []),
    "spontaneous": (1, NO_STDP | {"probability": [0.5, 0.67]}, []),
    "divergence": (
        1,
        NO_STDP | {"plastic_steps": [0, 50_000]},
        ["After learning: same counts minus trained (bits)"],
    ),
    "prior": (2, NO_STDP | {"prior": [0.25, 0.75]}, []),
    "inference": (5, NO_STDP | {"prior": [0.1, 0.9]}, []),
    "decisions": (5, NO_STDP, ["Gain one step before the cue"]),
    "expectation": (5, NO_STDP, []),
    "memory": (1, NO_STDP | {"size": 200}, []),
    "grammar": (1, NO_STDP, []),
    "reward": (1, {"eta_reward": 0}, []),
    "sequences": (
        1,
        UNHEARD | {"growth_seconds": 60, "test_seconds": 4, "cue_seconds": 2},
        ["Gain in the forward flow of spontaneous activity"],
    ),
    "spiking-replay": (1, UNHEARD | {"probability": 0.67, "rest_noise_mv": 0.5}, []),
    "spiking-prior": (1, UNHEARD | {"prior": [0.2, 0.8], "probe_trials": 1}, []),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", WITHOUT_LEARNING)
def test_the_findings_fail_without_learning(name):
    networks, parameters, exempt = WITHOUT_LEARNING[name]
    options = Options(networks=networks, parameters=parameters, workers=1)
    claims = experiments.run(name, options).claims
    findings = [
        claim
        for claim in claims
        if claim.kind == "finding" and claim.expected and claim.name not in exempt
    ]
    assert findings
    assert all(claim.control and claim.effect for claim in findings)
    assert [claim.name for claim in findings if claim.passed] == []
