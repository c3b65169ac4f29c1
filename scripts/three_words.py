"""A study of your own: three words with unequal priors, mixed cues, and a control without STDP.

Writes three_words.png. Each dot is a mixture of the three cues, coloured by the words chosen on it.
"""

import spikingsorn as ss

task = ss.experiments.DecisionTask(["AXXXM", "BXXXN", "CXXXO"], decision=3)
prior = [0.6, 0.3, 0.1]
weights = ["stdp", "scaling"]
mixtures = ss.stimuli.cue_mixtures(3, pool_size=10)

figure, axes = ss.plots.panels("ab", size=(7, 3.3))
for ax, (name, frozen) in zip(axes.values(), {"SORN": [], "No STDP": weights}.items(), strict=True):
    net = ss.Network(ss.load_model("lazar2009", T_i_max=0.35), seed=0, alphabet=task.alphabet)
    task.train(net, prior, 50_000, freeze=frozen)
    readout = task.fit_readout(task.observe(net, prior, 20_000, freeze=weights))
    trials = task.test(net, mixtures, repeats=50, freeze=weights)
    shares = ss.analysis.choice_shares(mixtures, trials.mixtures, task.choose(readout, trials))
    observer = ss.analysis.fit_observer(prior, mixtures, shares)
    print(
        f"{name}: chooses A, B and C at {shares.mean(axis=0).round(2)}; "
        f"observer's RMS error {observer.rms:.2f}"
    )
    _, b_units, c_units = mixtures.T
    ax.scatter(b_units + c_units / 2, c_units, c=shares, s=150)
    ax.set(
        title=f"{name}: A red, B green, C blue",
        xlabel="From A's cue to B's",
        ylabel="C units in the cue",
    )
figure.savefig("three_words.png", dpi=200)
