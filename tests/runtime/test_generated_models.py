"""Random models, on the compiled loops and on the NumPy backend, which has no short cuts."""

import numpy as np
import pytest
import specimens

import spikingsorn as ss
from spikingsorn import Part, Rule
from spikingsorn.compiler import cpp
from spikingsorn.compiler.build import build

# Each makes the generator choose differently.
RULES = {
    "source gate": {"each_step": "dw = 0.01 * x_pre * (0.2 - w)"},
    "target gate": {"each_step": "dw = 0.01 * x_post * (x_old_pre - w)"},
    "three gates": {
        "each_step": "dw = 0.02 * x_old_pre * (x_post - x_old_post * T_pre) * int(T_post > 0)"
    },
    "no gate": {"each_step": "dw = 0.002 * (x_pre - x_old_post)"},
    "rare": {"each_step": "dw = 0.05 * (rand() - 0.5)", "every": 7},
    "events": {"on_pre": "dw = -0.003 * x_old_post", "on_post": "dw = 0.002 * x_old_pre * randn()"},
    "early": {
        "equations": "gain : 1",
        "on_pre": "gain = 0.5 + rand()",
        "efficacy": "gain",
        "early": True,
    },
    "source write": {"on_pre": "T_pre += 1e-4 * w"},
    "both ends": {
        "each_step": "T_pre += 1e-4 * x_pre * x_post\nT_post -= 2e-4 * x_pre * x_post",
        "every": 20,
    },
    "degrees": {"on_post": "dw = 0.01 * (N_outgoing % 3 - 1) / (N_incoming + 0.5) + 1e-9 * N"},
    "event-driven": {
        "equations": "dz/dt = -z / (9 * ms) : 1 (event-driven)",
        "on_pre": "z += 1",
        "on_post": "dw = 1e-3 * z",
    },
    "summed": {
        "equations": "load_post = w * x_pre : 1 (summed)",
        "parts": [Part(on="post", equations="load : 1", each_step="T += 1e-3 * load")],
    },
    "shared": {
        "parts": [
            Part(
                on="post",
                equations="mood : 1 (shared)",
                each_step="mood = rand() - 0.5\nT += 1e-3 * mood",
            )
        ]
    },
}


def binary_model(rng, kinds):
    size = int(rng.choice([9, 33, 70, 150]))
    model = ss.load_model(
        "lazar2009",
        size=size,
        in_degree=rng.choice([2, 12, size]),
        ie_probability=rng.choice([None, 0.1, 0.5]),
        inhibition=rng.choice(["same-step", "delayed"]),
        eta_stdp=rng.choice([0.001, 0.05]),
    )
    rules = [
        Rule(
            name=f"rule{k}",
            on=rng.choice(["E_to_E", "I_to_E"]) if kind != "summed" else "E_to_I",
            **RULES[kind],
        )
        for k, kind in enumerate(kinds)
    ]
    optional = [ss.rules.noise(), ss.rules.inhibitory_stdp()]
    mortality = [ss.rules.pruning(every=int(rng.choice([1, 9]))), ss.rules.growth()]
    optional += [] if "degrees" in kinds else mortality
    rules += [rule for rule in optional if rng.random() < 0.4]
    return model.with_rules(*rules, before="scaling")


def spiking_model(rng):
    delays = {f"delay_{key}": f"{rng.integers(0, 9) / 10} ms" for key in ("ee", "ei", "ie", "ii")}
    fractions = {f"fraction_{key}": rng.choice([0.1, 0.6, 1]) for key in ("ee", "ei", "ie")}
    # Strong drive and weak inhibition, so that there are spikes to compare within a short run.
    variants = [("miner2016", "20 mV", "3 mV"), ("klos2018", "60 mV", 0.2)]
    name, bias, inhibition = variants[rng.integers(2)]
    refractory = rng.choice(["0 ms", "2 ms"])
    model = ss.load_model(
        name,
        size=rng.integers(10, 90),
        bias=bias,
        refractory_period=refractory,
        **delays,
        **fractions,
    )
    model = model.with_parameters(total_ie=inhibition).with_rules(ss.rules.poisson_input())
    if rng.random() < 0.5:
        return model.without_rules("growth", "pruning").with_rules(ss.rules.adaptation())
    model = model.with_rules(ss.rules.periodic_growth(every=50), ss.rules.pruning())
    return model.with_parameters(growth_count=9)


def generated(seed):
    rng = np.random.default_rng(seed)
    if seed % 4 == 3:
        return spiking_model(rng), rng
    kinds = [list(RULES)[(3 * seed + k) % len(RULES)] for k in range(4)]
    return binary_model(rng, kinds), rng


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 16))]
)
def test_the_tuned_device_agrees_with_the_reference(seed):
    model, rng = generated(seed)
    fast, reference = (ss.Network(model, seed, "abc", backend) for backend in ("cpp", "numpy"))
    spikes = 0
    for stretch in range(4):
        stimulus = ss.stimuli.random_symbols("abc", 300, seed=stretch)
        freeze = [rule for rule in model.rule_names if stretch and rng.random() < 0.3]
        if stretch == 2:  # weights off the grid take the ordinary loops
            weights = fast.weights("E_to_I") * 0.9
            fast.set_weights("E_to_I", weights), reference.set_weights("E_to_I", weights)
        expected, cut = reference.run(stimulus, freeze=freeze), rng.integers(300)
        pieces = [fast.run(piece, freeze=freeze) for piece in (stimulus[:cut], stimulus[cut:])]
        raster = np.vstack([piece[expected.names[0]] for piece in pieces])
        np.testing.assert_array_equal(raster, expected[expected.names[0]])
        spikes += raster.sum()
    assert spikes > 20
    specimens.assert_close_state(fast, reference)


@pytest.mark.slow
def test_the_generated_models_take_every_path():
    programs = [build(model).program for model, _ in map(generated, range(16))]
    paths = {path for program in programs for path in cpp.paths(program).values()}
    of_units = {"vector units", "gated units", "branch-free threshold", "plain"}
    of_rows = {"rows", "exact sum", "vacancies", "near vacancies"}
    of_sweeps = {"sweep", "vector sweep", "gated sweep", "gated sweep in lanes"}
    assert paths == of_units | of_rows | of_sweeps


def test_stdp_is_event_driven_without_being_told():
    paths = cpp.paths(build(specimens.model("lazar")).program)
    assert [path for name, path in paths.items() if "stdp" in name] == ["gated sweep"]
